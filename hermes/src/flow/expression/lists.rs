//! The common list filters, worked on JSON as it lies. Handing a list to the library copies all of it.

use serde_json::{Number, Value};

use super::arithmetic::calculate;
use super::compare::{Comparison, is_empty};
use crate::flow::datum::{Datum, Fault, Fuel, describe};
use crate::flow::reference::Segment;
use crate::id::Name;

/// Gives `None` for a use that is left to the library. `keywords` name the last of the `arguments`.
pub(super) fn filter(
    name: &str,
    keywords: &[Name],
    items: &[Value],
    arguments: &[Datum],
    fuel: &Fuel,
) -> Option<Result<Value, Fault>> {
    let copy = |item| fuel.own(Datum::Part(item));
    let select = |path: &str, test: &dyn Fn(&Value) -> Result<bool, Fault>| {
        let is_kept = |item| Ok(test(attribute(item, path)?)? == (name == "selectattr"));
        items
            .iter()
            .filter_map(|item| is_kept(item).and_then(|kept| kept.then(|| copy(item)).transpose()).transpose())
            .collect()
    };
    let result = match (name, keywords, arguments) {
        ("sum", [], []) => items.iter().try_fold(Number::from(0), add).map(Value::Number),
        ("map", [keyword], [path]) if keyword == "attribute" => {
            let path = path.as_str()?;
            items.iter().map(|item| copy(attribute(item, path)?)).collect()
        }
        ("selectattr" | "rejectattr", [], [path]) => select(path.as_str()?, &|value| Ok(!is_empty(value))),
        ("selectattr" | "rejectattr", [], [path, test, other]) => {
            let comparison = Comparison::named(test.as_str()?)?;
            select(path.as_str()?, &|value| comparison.holds(value, other))
        }
        _ => return None,
    };
    Some(fuel.burn(items.len()).and(result))
}

/// The value at `path` in `item`. Dots join the parts of the path, and a number is an index.
pub(super) fn attribute<'a>(item: &'a Value, path: &str) -> Result<&'a Value, Fault> {
    path.split('.').try_fold(item, |value, key| {
        let segment = || key.parse().map_or_else(|_| Segment::Key(key.into()), Segment::Index);
        let found = value.get(key).or_else(|| segment().of(value));
        found.ok_or_else(|| Fault::Wrong(Fault::missing("an item", value, &segment()).to_string()))
    })
}

fn add(sum: Number, item: &Value) -> Result<Number, Fault> {
    let item = item.as_number().ok_or_else(|| Fault::Wrong(format!("`sum` cannot take {}", describe(item))))?;
    calculate("+", &sum, item)
}
