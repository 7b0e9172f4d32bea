//! What each operator does.

use serde_json::Value;

use super::arithmetic::arithmetic;
use super::compare::{Comparison, contains, is_empty, length};
use super::filters::Filter;
use crate::flow::datum::{Datum, Fault, Fuel, describe};
use crate::flow::reference::Segment;

#[derive(Clone, Debug)]
pub(crate) enum Operator {
    Not,
    And,
    Or,
    /// Takes the condition, then the two results.
    If,
    Compare(Comparison),
    In,
    /// Goes by its symbol, such as `+` or `//`.
    Arithmetic(&'static str),
    Index,
    /// Takes the whole, then the start and the end, either of which may be null.
    Slice,
    /// Takes the value, its stand-in, and perhaps whether that also stands in for what is null or empty.
    Default,
    Defined,
    Length,
    Filter(Filter),
}

type Operand<'a, 'f> = &'f dyn Fn(usize) -> Result<Datum<'a>, Fault>;

impl Operator {
    /// Asks only for the operands that it needs.
    pub fn apply<'a>(&self, count: usize, operand: Operand<'a, '_>, fuel: &Fuel) -> Result<Datum<'a>, Fault> {
        let holds = |at| {
            let value = operand(at)?;
            value.as_bool().ok_or_else(|| Fault::Wrong(format!("expected true or false, found {}", describe(&value))))
        };
        let if_defined = || match operand(0) {
            Err(Fault::Absent | Fault::Missing(_)) => Ok(None),
            other => other.map(Some),
        };
        Ok(Datum::Made(match self {
            Self::Not => (!holds(0)?).into(),
            Self::And => (holds(0)? && holds(1)?).into(),
            Self::Or => (holds(0)? || holds(1)?).into(),
            Self::If => return operand(if holds(0)? { 1 } else { 2 }),
            Self::Compare(comparison) => comparison.holds(&*operand(0)?, &*operand(1)?)?.into(),
            Self::In => contains(&*operand(1)?, &*operand(0)?)?.into(),
            Self::Arithmetic(symbol) => arithmetic(symbol, operand(0)?, operand(1)?, fuel)?,
            Self::Index => return index(operand(0)?, &*operand(1)?),
            Self::Slice => slice(&*operand(0)?, [&*operand(1)?, &*operand(2)?], fuel)?,
            Self::Default => {
                let replaces_empty = count > 2 && holds(2)?;
                let kept = if_defined()?.filter(|value| !(replaces_empty && is_empty(value)));
                return kept.map_or_else(|| operand(1), Ok);
            }
            Self::Defined => if_defined()?.is_some().into(),
            Self::Length => {
                let value = operand(0)?;
                length(&value).ok_or_else(|| Fault::Wrong(format!("{} has no length", describe(&value))))?.into()
            }
            Self::Filter(filter) => return filter.apply((0..count).map(operand).collect::<Result<_, _>>()?, fuel),
        }))
    }
}

fn index<'a>(whole: Datum<'a>, at: &Value) -> Result<Datum<'a>, Fault> {
    let segment = at.as_str().map(|key| Segment::Key(key.into())).or(at.as_i64().map(Segment::Index));
    let segment = segment.ok_or_else(|| Fault::Wrong(format!("cannot index by {}", describe(at))))?;
    whole.enter(&segment).map_err(|whole| Fault::missing("the value", &whole, &segment))
}

fn slice(whole: &Value, [start, end]: [&Value; 2], fuel: &Fuel) -> Result<Value, Fault> {
    let length = length(whole).filter(|_| !whole.is_object());
    let length = length.ok_or_else(|| Fault::Wrong(format!("cannot slice {}", describe(whole))))? as i64;
    let bound = |at: &Value, otherwise| match at.as_i64().or(at.is_null().then_some(otherwise)) {
        Some(at) => Ok((if at < 0 { at + length } else { at }).clamp(0, length) as usize),
        None => Err(Fault::Wrong(format!("a slice's bounds are whole numbers, not {}", describe(at)))),
    };
    let (start, end) = (bound(start, 0)?, bound(end, length)?);
    match whole {
        Value::Array(items) => items[start.min(end)..end].iter().map(|item| fuel.own(Datum::Part(item))).collect(),
        text => Ok(text.as_str().unwrap_or_default().chars().take(end).skip(start).collect::<String>().into()),
    }
}
