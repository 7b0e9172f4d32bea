//! Filters and tests. Each is handed its own operands, and nothing else of the run.

use std::sync::LazyLock;

use minijinja::value::{Kwargs, Serde, ValueKind};
use minijinja::{Environment, ErrorKind, UndefinedBehavior, filters, tests};
use serde_json::Value;

use super::compare::Comparison;
use super::lists;
use crate::flow::datum::{Datum, Fault, Fuel};
use crate::flow::reference::Segment;
use crate::id::Name;

#[derive(Clone, Debug)]
pub(crate) struct Filter {
    pub name: Name,
    /// It follows `is`, and not `|`.
    pub is_test: bool,
    /// The names of its last operands.
    pub keywords: Vec<Name>,
}

macro_rules! library {
    (filters: $($filter:ident)*; tests: $($test:literal $function:ident)*;) => {
        /// Left out are those that can make a value of any size from a number.
        pub(super) const FILTERS: &[&str] = &["default", "length", "count", "tojson", "join", "replace", $(stringify!($filter)),*];
        pub(super) const TESTS: &[&str] = &[$($test),*];

        static LIBRARY: LazyLock<Environment> = LazyLock::new(|| {
            let mut library = Environment::empty();
            $(library.add_filter(stringify!($filter), filters::$filter);)*
            $(library.add_test($test, tests::$function);)*
            complete(library)
        });
    };
}

library! {
    filters: abs capitalize dictsort first float groupby int items last lines list lower map max min reject rejectattr
        reverse round select selectattr sort split string sum title trim unique upper zip;
    tests: "defined" is_defined "undefined" is_undefined "none" is_none "null" is_none "boolean" is_boolean
        "true" is_true "false" is_false "number" is_number "integer" is_integer "float" is_float "string" is_string
        "sequence" is_sequence "mapping" is_mapping "odd" is_odd "even" is_even "divisibleby" is_divisibleby
        "startingwith" is_startingwith "endingwith" is_endingwith "in" is_in;
}

fn complete(mut library: Environment) -> Environment {
    library.set_undefined_behavior(UndefinedBehavior::Strict);
    library.add_filter("length", filters::length);
    for (comparison, names) in Comparison::TESTS {
        let test = move |left: &minijinja::Value, right: &minijinja::Value| {
            let holds = to_json(left).and_then(|left| comparison.holds(&left, &to_json(right)?));
            holds.map_err(|fault| minijinja::Error::new(ErrorKind::InvalidOperation, fault.to_string()))
        };
        names.iter().for_each(|name| library.add_test(*name, test));
    }
    library
}

impl Filter {
    pub fn apply<'a>(&self, mut operands: Vec<Datum<'a>>, fuel: &Fuel) -> Result<Datum<'a>, Fault> {
        match (self.name.as_str(), &*operands[0], operands.len()) {
            ("list", Value::Array(_), 1) => return Ok(operands.remove(0)),
            (name @ ("first" | "last"), Value::Array(_), 1) => {
                let end = operands.remove(0).enter(&Segment::Index(if name == "first" { 0 } else { -1 }));
                return end.map_err(|_| Fault::Missing(format!("an empty list has no `{name}`")));
            }
            (name, Value::Array(items), _)
                if let Some(result) = lists::filter(name, &self.keywords, items, &operands[1..], fuel) =>
            {
                return result.map(Datum::Made);
            }
            _ => {}
        }
        let values: Vec<&Value> = operands.iter().map(|operand| &**operand).collect();
        values.iter().try_for_each(|value| fuel.walk(value))?;
        let result = match (self.name.as_str(), &*values) {
            ("tojson", [value]) => value.to_string().into(),
            ("join", [Value::Array(items)]) => join(items, "", fuel)?,
            ("join", [Value::Array(items), Value::String(between)]) => join(items, between, fuel)?,
            ("replace", [Value::String(text), Value::String(old), Value::String(new)]) => {
                fuel.burn(text.matches(old).count().saturating_mul(new.len()))?;
                text.replace(old, new).into()
            }
            ("tojson", _) => return Err(Fault::Wrong("`tojson` takes no arguments".into())),
            ("join", _) => return Err(Fault::Wrong("`join` takes a list, and text to put between its items".into())),
            ("replace", _) => return Err(Fault::Wrong("`replace` takes text, the old text and the new".into())),
            _ => self.delegate(&values)?,
        };
        Ok(Datum::Made(result))
    }

    fn delegate(&self, values: &[&Value]) -> Result<Value, Fault> {
        self.require_attribute(values)?;
        let mut arguments: Vec<_> = values.iter().map(|value| minijinja::Value::from(Serde(value))).collect();
        if !self.keywords.is_empty() {
            let named = arguments.split_off(values.len() - self.keywords.len());
            arguments.push(Kwargs::from_iter(self.keywords.iter().map(Name::as_str).zip(named)).into());
        }
        let mut state = LIBRARY.empty_state();
        let result = match self.is_test {
            true => state.perform_test(&self.name, &arguments).map(Into::into),
            false => state.apply_filter(&self.name, &arguments),
        };
        to_json(&result.map_err(|error| Fault::Wrong(format!("`{}` failed: {error}", self.name)))?)
    }

    /// The library passes over an item that lacks the field which a filter goes by.
    fn require_attribute(&self, values: &[&Value]) -> Result<(), Fault> {
        let keyword = |name: &str| self.keywords.iter().position(|keyword| keyword == name);
        let attribute = match self.name.as_str() {
            _ if keyword("default").is_some() => None,
            _ if values.get(2).is_some_and(|&test| test == "defined" || test == "undefined") => None,
            _ if let Some(at) = keyword("attribute") => Some(values[values.len() - self.keywords.len() + at]),
            "selectattr" | "rejectattr" | "groupby" => values.get(1).copied(),
            _ => None,
        };
        let (Some(Value::String(paths)), Value::Array(items)) = (attribute, values[0]) else { return Ok(()) };
        paths
            .split(',')
            .try_for_each(|path| items.iter().try_for_each(|item| lists::attribute(item, path.trim()).map(drop)))
    }
}

fn join(items: &[Value], between: &str, fuel: &Fuel) -> Result<Value, Fault> {
    fuel.burn(items.len().saturating_mul(between.len()))?;
    let texts: Vec<_> = items.iter().map(|item| item.as_str().map_or_else(|| item.to_string(), Into::into)).collect();
    Ok(texts.join(between).into())
}

fn to_json(value: &minijinja::Value) -> Result<Value, Fault> {
    if value.kind() == ValueKind::Undefined {
        return Err(Fault::Missing("a filter found no value".into()));
    }
    serde_json::to_value(value).map_err(|error| Fault::Wrong(error.to_string()))
}
