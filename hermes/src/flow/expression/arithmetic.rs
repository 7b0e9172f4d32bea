//! The operators on numbers, and `+` on text and lists.

use serde_json::{Number, Value};

use crate::flow::datum::{Datum, Fault, Fuel, describe};

pub(super) fn arithmetic(symbol: &str, left: Datum, right: Datum, fuel: &Fuel) -> Result<Value, Fault> {
    if let (Value::Number(left), Value::Number(right)) = (&*left, &*right) {
        return calculate(symbol, left, right).map(Value::Number);
    }
    match (symbol, fuel.own(left)?, fuel.own(right)?) {
        ("+", Value::String(left), Value::String(right)) => Ok((left + &right).into()),
        ("+", Value::Array(left), Value::Array(right)) => Ok(left.into_iter().chain(right).collect()),
        (_, left, right) => {
            Err(Fault::Wrong(format!("`{symbol}` cannot take {} and {}", describe(&left), describe(&right))))
        }
    }
}

pub(super) fn calculate(symbol: &str, left: &Number, right: &Number) -> Result<Number, Fault> {
    number(symbol, left, right)
        .ok_or_else(|| Fault::Wrong(format!("{left} {symbol} {right} is not a number that JSON can hold")))
}

/// Whole numbers stay exact. Division rounds down, and a remainder has the divisor's sign.
fn number(symbol: &str, left: &Number, right: &Number) -> Option<Number> {
    if let (Some(a), Some(b)) = (left.as_i128(), right.as_i128())
        && symbol != "/"
        && (symbol != "**" || b >= 0)
    {
        let quotient = || (a * b.signum()).checked_div_euclid(b.abs());
        return Number::from_i128(match symbol {
            "+" => a + b,
            "-" => a - b,
            "*" => a.checked_mul(b)?,
            "//" => quotient()?,
            "%" => a - quotient()? * b,
            _ => a.checked_pow(b.try_into().ok()?)?,
        });
    }
    let (a, b) = (left.as_f64()?, right.as_f64()?);
    Number::from_f64(match symbol {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "//" => (a / b).floor(),
        "%" => a - (a / b).floor() * b,
        _ => a.powf(b),
    })
}
