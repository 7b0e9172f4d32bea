//! What the checker knows of a value. It errs towards `Any`, so only what cannot work is refused.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use serde_json::Value;

use super::reference::Segment;
use crate::suggest;

const MOST_OPTIONS: usize = 32;

#[derive(Clone, Debug, Default)]
pub(crate) enum Type {
    #[default]
    Any,
    Null,
    Bool,
    Integer,
    Number,
    Text,
    /// One boolean, number or text.
    Exactly(Value),
    List(Rc<Type>),
    Object(Rc<Fields>),
    Either(Rc<[Type]>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Fields {
    pub named: BTreeMap<String, Type>,
    pub required: BTreeSet<String>,
    /// The type of any other field, if it may have others.
    pub others: Option<Type>,
    /// As an input, it fails on a field that it does not name, and does not just ignore it.
    pub is_strict: bool,
}

/// Why a value of one type can never be read as another.
pub(crate) struct Misfit {
    /// The fields that lead to the place, such as `.user.age`.
    pub path: String,
    pub reason: String,
}

impl Type {
    pub fn object(named: impl IntoIterator<Item = (String, Self)>) -> Self {
        Self::Object(Rc::new(Fields { named: named.into_iter().collect(), ..Fields::default() }))
    }

    pub fn list(item: Self) -> Self {
        Self::List(Rc::new(item))
    }

    pub fn either(options: impl IntoIterator<Item = Self>) -> Self {
        let options: Vec<_> = options.into_iter().flat_map(|option| option.options().to_vec()).collect();
        match &*options {
            [only] => only.clone(),
            _ if options.is_empty() || options.iter().any(|option| matches!(option, Self::Any)) => Self::Any,
            // Options are compared in pairs, so their number must stay small.
            _ if options.len() <= MOST_OPTIONS => Self::Either(options.into()),
            _ if options.iter().all(|option| matches!(option.widened(), Self::Text)) => Self::Text,
            _ => Self::Any,
        }
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Array(items) => Self::list(Self::either(items.iter().map(Self::of))),
            Value::Object(fields) => Self::object(fields.iter().map(|(key, field)| (key.clone(), Self::of(field)))),
            scalar => Self::Exactly(scalar.clone()),
        }
    }

    pub fn options(&self) -> &[Self] {
        if let Self::Either(options) = self { options } else { std::slice::from_ref(self) }
    }

    /// The type of all values like this one.
    pub fn widened(&self) -> Self {
        match self {
            Self::Exactly(Value::Bool(_)) => Self::Bool,
            Self::Exactly(Value::String(_)) => Self::Text,
            Self::Exactly(number) if number.is_f64() => Self::Number,
            Self::Exactly(_) => Self::Integer,
            other => other.clone(),
        }
    }

    /// Whether a value of this type might be read as `wanted`.
    pub fn may_be(&self, wanted: &Self) -> bool {
        self.misfit(wanted).is_none()
    }

    /// The type one level down, unless no such value has anything there.
    pub fn enter(&self, segment: &Segment) -> Option<Self> {
        let inner = self.options().iter().filter_map(|option| match (option, segment) {
            (Self::Any, _) => Some(Self::Any),
            (Self::List(item), Segment::Index(_)) => Some(Self::clone(item)),
            (Self::Object(fields), Segment::Key(key)) => fields.get(key).cloned(),
            _ => None,
        });
        let inner: Vec<_> = inner.collect();
        (!inner.is_empty()).then(|| Self::either(inner))
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> + Clone {
        let objects =
            self.options().iter().filter_map(|option| if let Self::Object(it) = option { Some(it) } else { None });
        objects.flat_map(|fields| fields.named.keys().map(String::as_str))
    }

    pub fn misfit(&self, wanted: &Self) -> Option<Misfit> {
        let here = |reason| Some(Misfit { path: String::new(), reason });
        match (self, wanted) {
            (Self::Any, _) | (_, Self::Any) => None,
            (Self::Either(_), _) | (_, Self::Either(_)) => {
                let pairs = self.options().iter().flat_map(|given| wanted.options().iter().map(move |to| (given, to)));
                let mut closest = None;
                for pair in pairs {
                    let misfit = pair.0.misfit(pair.1)?;
                    if let (Self::Object(_), Self::Object(_)) | (Self::List(_), Self::List(_)) = pair {
                        closest.get_or_insert(misfit);
                    }
                }
                closest.or_else(|| here(format!("expected {wanted}, found {self}")))
            }
            (Self::List(given), Self::List(wanted)) => given.misfit(wanted).map(|misfit| misfit.inside("[]")),
            (Self::Object(given), Self::Object(wanted)) => given.misfit(wanted),
            (Self::Exactly(given), Self::Exactly(wanted)) if given == wanted => None,
            (Self::Exactly(given), Self::Exactly(wanted)) if given.is_number() && given.as_f64() == wanted.as_f64() => {
                None
            }
            (Self::Exactly(_), Self::Exactly(_)) => here(format!("expected {wanted}, found {self}")),
            (Self::Exactly(number), Self::Integer) if number.is_f64() => {
                here(format!("expected {wanted}, found {self}"))
            }
            _ => match (self.widened(), wanted.widened()) {
                (Self::Null, Self::Null) | (Self::Bool, Self::Bool) | (Self::Text, Self::Text) => None,
                (Self::Integer | Self::Number, Self::Integer | Self::Number) => None,
                _ => here(format!("expected {wanted}, found {self}")),
            },
        }
    }
}

impl Fields {
    pub fn get(&self, key: &str) -> Option<&Type> {
        self.named.get(key).or(self.others.as_ref())
    }

    fn misfit(&self, wanted: &Self) -> Option<Misfit> {
        let here = |reason| Misfit { path: String::new(), reason };
        let lacking: Vec<_> = wanted.required.iter().filter(|key| self.get(key).is_none()).collect();
        if !lacking.is_empty() {
            let (lacking, given) = (suggest::list(lacking), suggest::list(self.named.keys()));
            return Some(here(format!("it needs {lacking}, and the fields given are {given}")));
        }
        self.named.iter().find_map(|(key, given)| match wanted.get(key) {
            Some(wanted) => given.misfit(wanted).map(|misfit| misfit.inside(&format!(".{key}"))),
            None if wanted.is_strict && (self.required.is_empty() || self.required.contains(key)) => {
                Some(here(format!("it has no field `{key}`; its fields are {}", suggest::list(wanted.named.keys()))))
            }
            None => None,
        })
    }
}

impl Misfit {
    fn inside(self, segment: &str) -> Self {
        Self { path: format!("{segment}{}", self.path), ..self }
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.path.trim_start_matches('.') {
            "" => f.write_str(&self.reason),
            path => write!(f, "at `{path}`, {}", self.reason),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Any => f.write_str("anything"),
            Self::Null => f.write_str("null"),
            Self::Bool => f.write_str("a boolean"),
            Self::Integer => f.write_str("a whole number"),
            Self::Number => f.write_str("a number"),
            Self::Text => f.write_str("text"),
            Self::Exactly(value) => value.fmt(f),
            Self::List(_) => f.write_str("a list"),
            Self::Object(fields) if fields.named.is_empty() => f.write_str("an object"),
            Self::Object(fields) => write!(f, "an object with {}", suggest::list(fields.named.keys())),
            Self::Either(options) => f.write_str(&options.iter().map(Self::to_string).collect::<Vec<_>>().join(" or ")),
        }
    }
}
