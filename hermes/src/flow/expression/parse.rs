//! Turns minijinja's syntax tree into terms.

use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::machinery::parse_expr;
use serde_json::Value;

use super::compare::Comparison;
use super::filters::{FILTERS, Filter, TESTS};
use super::operator::Operator;
use crate::flow::finding::Span;
use crate::flow::reference::{Reference, Segment};
use crate::flow::term::{Form, Term};
use crate::suggest;

const MOST_BYTES: usize = 2000;
const DEEPEST: usize = 48;
const MOVE_IT: &str = "move the logic into an agent or a tool";

/// Reads `text`, which is written at `span`. What cannot be read is a broken term.
pub(crate) fn parse(text: &str, span: Span) -> Term {
    if text.len() > MOST_BYTES {
        return Form::broken(format!("an expression is longer than the limit of {MOST_BYTES} bytes"), MOVE_IT).at(span);
    }
    match parse_expr(text) {
        Ok(tree) => Lowering { text, span }.term(&tree, DEEPEST).unwrap_or_else(|broken| *broken),
        Err(error) => {
            let help = match text {
                _ if text.contains("&&") || text.contains("||") => "write `and`, `or` and `not`",
                _ if text.contains(" = ") || text.contains("===") => "to compare, write `==`",
                _ if text.contains("{{") => "write one expression, with no `{{ }}` inside it",
                _ if text.contains('?') => "inside an expression, give a default with `| default(..)`",
                _ => "write an expression such as `total.output.amount > 100 and input.mode == 'live'`",
            };
            Form::broken(format!("this is not an expression: {}", error.detail().unwrap_or("bad syntax")), help)
                .at(span)
        }
    }
}

struct Lowering<'a> {
    text: &'a str,
    span: Span,
}

/// The error is a broken term, which stands for the whole expression.
type Lowered<T = Term> = Result<T, Box<Term>>;

impl Lowering<'_> {
    fn term(&self, tree: &Expr, levels: usize) -> Lowered {
        let span = self.locate(tree);
        let refuse = |message: &str, help: &str| Box::new(Form::broken(message, help).at(span));
        let too_deep = || refuse(&format!("an expression nests deeper than the limit of {DEEPEST}"), MOVE_IT);
        let levels = levels.checked_sub(1).ok_or_else(too_deep)?;
        let term = |tree| self.term(tree, levels);
        let terms = |trees: &'_ [Expr]| trees.iter().map(|tree| self.term(tree, levels)).collect::<Lowered<Vec<_>>>();
        let constant = |value: Value| Form::Constant(value.into());
        let or_null = |tree: Option<_>| tree.map_or_else(|| Ok(constant(Value::Null).at(span)), term);
        let form = match tree {
            Expr::Var(name) if name.id == "null" => constant(Value::Null),
            Expr::Var(name) => Form::Read(Reference::new(name.id.into())),
            Expr::Const(it) => {
                constant(serde_json::to_value(&it.value).map_err(|it| refuse(&it.to_string(), MOVE_IT))?)
            }
            Expr::GetAttr(get) => enter(term(&get.expr)?, constant(get.name.into()).at(span)),
            Expr::GetItem(get) => enter(term(&get.expr)?, term(&get.subscript_expr)?),
            Expr::Slice(slice) if slice.step.is_none() => Form::Apply(
                Operator::Slice,
                vec![term(&slice.expr)?, or_null(slice.start.as_ref())?, or_null(slice.stop.as_ref())?],
            ),
            Expr::Slice(_) => return Err(refuse("a slice takes no step", "to turn a list around, use `| reverse`")),
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => Form::Apply(Operator::Not, vec![term(&unary.expr)?]),
                UnaryOpKind::Neg => {
                    Form::Apply(Operator::Arithmetic("-"), vec![constant(0.into()).at(span), term(&unary.expr)?])
                }
            },
            Expr::BinOp(binary) => combine(&binary.op, vec![term(&binary.left)?, term(&binary.right)?]),
            Expr::Compare(chain) => match &*chain.ops {
                [only] => compare(&only.op, term(&chain.expr)?, term(&only.expr)?, span),
                _ => return Err(refuse("comparisons cannot be chained", "write `a < b and b < c`")),
            },
            Expr::IfExpr(it) => Form::Apply(
                Operator::If,
                vec![term(&it.test_expr)?, term(&it.true_expr)?, or_null(it.false_expr.as_ref())?],
            ),
            Expr::Filter(it) => self.filter(it.name, false, or_null(it.expr.as_ref())?, &it.args, span, levels)?,
            Expr::Test(it) => self.filter(it.name, true, term(&it.expr)?, &it.args, span, levels)?,
            Expr::Call(_) => {
                return Err(refuse(
                    "an expression cannot call a function",
                    "use a filter, as in `urls | length` or `name | upper`",
                ));
            }
            Expr::List(list) => Form::List(terms(&list.items)?),
            Expr::Tuple(tuple) => Form::List(terms(&tuple.items)?),
            Expr::Map(map) => {
                let keys = map.keys.iter().map(|key| match key {
                    Expr::Const(it) if let Some(text) = it.value.as_str() => Ok((text.to_owned(), self.locate(key))),
                    _ => Err(refuse("an object's keys must be text in quotes", "write `{'name': value}`")),
                });
                Form::Object(keys.collect::<Lowered<_>>()?, terms(&map.values)?)
            }
        };
        let mut term = form.at(span);
        // The parser starts these at the operator, or at the token before the first operand.
        if matches!(tree, Expr::BinOp(_) | Expr::Compare(_) | Expr::IfExpr(_) | Expr::Filter(_) | Expr::Test(_)) {
            term.span.start = term.parts().iter().map(|part| part.span.start).min().unwrap_or(span.start);
        }
        Ok(term)
    }

    fn filter(
        &self,
        name: &str,
        is_test: bool,
        subject: Term,
        rest: &[CallArg],
        span: Span,
        levels: usize,
    ) -> Lowered<Form> {
        let refuse = |message: String, help: String| Err(Box::new(Form::broken(message, help).at(span)));
        let (mut operands, mut keywords) = (vec![subject], Vec::new());
        for argument in rest {
            let (CallArg::Pos(tree) | CallArg::Kwarg(_, tree)) = argument else {
                return refuse("arguments cannot be spread".into(), "write each one out".into());
            };
            keywords.extend(if let ast::CallArg::Kwarg(keyword, _) = argument {
                Some((*keyword).into())
            } else {
                None
            });
            operands.push(self.term(tree, levels)?);
        }
        let (noun, known) = if is_test { ("test", TESTS) } else { ("filter", FILTERS) };
        let operator = match (is_test, name, operands.len()) {
            (false, "length" | "count", 1) => Operator::Length,
            (false, "default", 2 | 3) => Operator::Default,
            (false, "default", _) => {
                return refuse("`default` takes a value".into(), "write `default(0)` or `default('')`".into());
            }
            (true, "defined" | "undefined", 1) => Operator::Defined,
            _ if known.contains(&name) => Operator::Filter(Filter { name: name.into(), is_test, keywords }),
            _ => {
                let nearest = suggest::nearest(name, known.iter().copied()).unwrap_or_default();
                return refuse(format!("there is no {noun} `{name}`"), format!("the nearest is `{nearest}`"));
            }
        };
        if let (Operator::Default | Operator::Defined, Form::Read(reference)) = (&operator, &mut operands[0].form) {
            reference.guarded = true;
        }
        let form = Form::Apply(operator, operands);
        Ok(if name == "undefined" { Form::Apply(Operator::Not, vec![form.at(span)]) } else { form })
    }

    /// Escapes and folded lines shift the text, and then only the whole can be pointed at.
    fn locate(&self, tree: &Expr) -> Span {
        if self.span.end - self.span.start != self.text.len() {
            return self.span;
        }
        let mut start = tree;
        while let Some(inner) = match start {
            Expr::GetAttr(get) => Some(&get.expr),
            Expr::GetItem(get) => Some(&get.expr),
            _ => None,
        } {
            start = inner;
        }
        let [start, end] = [start.span().start_offset, tree.span().end_offset].map(|at| self.span.start + at as usize);
        Span { start, end }
    }
}

/// A key that is written out lengthens a path, which the checker can follow.
fn enter(mut whole: Term, at: Term) -> Form {
    if let (Form::Read(reference), Form::Constant(at)) = (&mut whole.form, &at.form)
        && let Some(segment) = at.as_str().map(|key| Segment::Key(key.into())).or(at.as_i64().map(Segment::Index))
    {
        reference.path.push(segment);
        return whole.form;
    }
    Form::Apply(Operator::Index, vec![whole, at])
}

fn combine(kind: &BinOpKind, operands: Vec<Term>) -> Form {
    let operator = match kind {
        BinOpKind::Concat => return Form::Text(operands),
        BinOpKind::Eq => Operator::Compare(Comparison::Equal),
        BinOpKind::Ne => Operator::Compare(Comparison::Unequal),
        BinOpKind::Lt => Operator::Compare(Comparison::Less),
        BinOpKind::Lte => Operator::Compare(Comparison::AtMost),
        BinOpKind::Gt => Operator::Compare(Comparison::Greater),
        BinOpKind::Gte => Operator::Compare(Comparison::AtLeast),
        BinOpKind::In => Operator::In,
        BinOpKind::ScAnd => Operator::And,
        BinOpKind::ScOr => Operator::Or,
        BinOpKind::Add => Operator::Arithmetic("+"),
        BinOpKind::Sub => Operator::Arithmetic("-"),
        BinOpKind::Mul => Operator::Arithmetic("*"),
        BinOpKind::Div => Operator::Arithmetic("/"),
        BinOpKind::FloorDiv => Operator::Arithmetic("//"),
        BinOpKind::Rem => Operator::Arithmetic("%"),
        BinOpKind::Pow => Operator::Arithmetic("**"),
    };
    Form::Apply(operator, operands)
}

fn compare(kind: &CompareOpKind, left: Term, right: Term, span: Span) -> Form {
    let binary = match kind {
        CompareOpKind::Eq => BinOpKind::Eq,
        CompareOpKind::Ne => BinOpKind::Ne,
        CompareOpKind::Lt => BinOpKind::Lt,
        CompareOpKind::Lte => BinOpKind::Lte,
        CompareOpKind::Gt => BinOpKind::Gt,
        CompareOpKind::Gte => BinOpKind::Gte,
        CompareOpKind::In | CompareOpKind::NotIn => BinOpKind::In,
    };
    let form = combine(&binary, vec![left, right]);
    if matches!(kind, CompareOpKind::NotIn) { Form::Apply(Operator::Not, vec![form.at(span)]) } else { form }
}
