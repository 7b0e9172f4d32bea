//! What each operator takes and gives, for the checker.

use serde_json::Value;

use super::filters::Filter;
use super::operator::Operator;
use crate::flow::reference::Segment;
use crate::flow::types::Type;
use crate::suggest;

/// A message, and its help.
type Mistake = (String, String);

pub(crate) fn result(operator: &Operator, operands: &[Type]) -> Result<Type, Mistake> {
    let any_list = Type::list(Type::Any);
    let all_may_be = |wanted: &Type| operands.iter().all(|operand| operand.may_be(wanted));
    let convert = "convert one side with `| int`, `| float` or `| string`";
    match (operator, operands) {
        (Operator::Not | Operator::And | Operator::Or, _) => {
            operands.iter().try_for_each(condition).map(|()| Type::Bool)
        }
        (Operator::If, [test, results @ ..]) => condition(test).map(|()| Type::either(results.to_vec())),
        (Operator::Compare(comparison), [left, right]) => {
            let is_alike = all_may_be(&Type::Number) || all_may_be(&Type::Text);
            let has_null = operands.iter().any(|operand| matches!(operand, Type::Null));
            let may_equate =
                || has_null || all_may_be(&Type::Bool) || all_may_be(&any_list) || operands.iter().all(may_be_object);
            if !(is_alike || comparison.is_equality() && may_equate()) {
                return Err((format!("cannot compare {left} with {right}"), convert.into()));
            }
            let is_choice = matches!((left, right), (Type::Either(_), Type::Exactly(Value::String(_))));
            if comparison.is_equality() && is_choice && !right.may_be(left) {
                return Err((format!("this is never {right}"), format!("it is {left}")));
            }
            Ok(Type::Bool)
        }
        (Operator::Arithmetic(symbol), [left, right]) => {
            let kinds = [Type::Number, Type::Text, any_list].into_iter().take(if *symbol == "+" { 3 } else { 1 });
            let kinds: Vec<_> = kinds.filter(all_may_be).collect();
            let help = if *symbol == "+" { "to join values as text, use `~`" } else { convert };
            match kinds.is_empty() {
                true => Err((format!("`{symbol}` cannot take {left} and {right}"), help.into())),
                false => Ok(Type::either(kinds)),
            }
        }
        (Operator::Index, [whole, Type::Exactly(Value::String(key))]) => field(whole, key),
        (Operator::Index, [Type::List(item), _]) => Ok(Type::clone(item)),
        (Operator::Slice, [whole @ (Type::List(_) | Type::Text), ..]) => Ok(whole.clone()),
        (Operator::Default, [value, stand_in, ..]) => Ok(Type::either([value.clone(), stand_in.clone()])),
        (Operator::In | Operator::Defined, _) => Ok(Type::Bool),
        (Operator::Length, [value]) if value.may_be(&Type::Text) || value.may_be(&any_list) || may_be_object(value) => {
            Ok(Type::Integer)
        }
        (Operator::Length, [value]) => {
            Err((format!("{value} has no length"), "text, a list and an object have one".into()))
        }
        (Operator::Filter(filter), _) => filtered(filter, operands),
        _ => Ok(Type::Any),
    }
}

fn filtered(filter: &Filter, operands: &[Type]) -> Result<Type, Mistake> {
    let item = operands[0].enter(&Segment::Index(0)).unwrap_or_default();
    let by_keyword = filter.keywords.iter().rev().position(|keyword| keyword == "attribute");
    let by_place = ["selectattr", "rejectattr", "groupby"].contains(&filter.name.as_str()).then_some(1);
    let attribute = match by_keyword.map(|back| operands.len() - 1 - back).or(by_place).and_then(|at| operands.get(at))
    {
        Some(Type::Exactly(Value::String(key))) if !key.contains(['.', ',']) && key.parse::<u64>().is_err() => {
            field(&item, key)?
        }
        _ => Type::Any,
    };
    Ok(match filter.name.as_str() {
        _ if filter.is_test => Type::Bool,
        "capitalize" | "join" | "lower" | "replace" | "string" | "title" | "tojson" | "trim" | "upper" => Type::Text,
        "abs" | "float" | "round" | "sum" => Type::Number,
        "int" => Type::Integer,
        "first" | "last" | "min" | "max" => item,
        "list" | "reject" | "rejectattr" | "select" | "selectattr" | "sort" | "unique" => Type::list(item),
        "lines" | "split" => Type::list(Type::Text),
        "map" if filter.keywords.len() == 1 => Type::list(attribute),
        _ => Type::Any,
    })
}

fn field(whole: &Type, key: &str) -> Result<Type, Mistake> {
    whole.enter(&Segment::Key(key.into())).ok_or_else(|| {
        let nearest = suggest::nearest(key, whole.field_names());
        let help = nearest.map_or("only an object has fields".into(), |nearest| format!("did you mean `{nearest}`?"));
        (format!("there is no field `{key}` in {whole}"), help)
    })
}

fn condition(found: &Type) -> Result<(), Mistake> {
    let help = "compare it, as in `!= none` or `| length > 0`; for a fallback value, use `| default(..)`";
    found
        .may_be(&Type::Bool)
        .then_some(())
        .ok_or_else(|| (format!("expected true or false, found {found}"), help.into()))
}

fn may_be_object(of: &Type) -> bool {
    of.options().iter().any(|option| matches!(option, Type::Any | Type::Object(_)))
}
