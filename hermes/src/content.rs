//! The immutable, shared JSON value that envelopes and the journal carry.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};
use crate::id::mix;

/// An immutable JSON value that is free to clone. It dereferences to, and compares with, [`Value`].
#[derive(Clone)]
pub struct Content(Arc<Shared>);

struct Shared {
    value: Value,
    /// Bytes of JSON text, or `None` if the value nests too deep to walk.
    size: Option<usize>,
    digest: OnceLock<u128>,
}

impl Content {
    /// How deep arrays and objects may nest. JSON readers refuse much more, so it could not be read back.
    pub const MAX_NESTING: usize = 100;

    /// Serialises `value`.
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        let value = serde_json::to_value(value);
        value
            .map(Self::from)
            .map_err(|error| Error::new(ErrorKind::BadInput, error).context("cannot be written as JSON"))
    }

    /// As [`encode`](Self::encode), but a `Value` or `Content` is moved and not copied.
    pub fn encode_owned<T: Serialize + 'static>(value: T) -> Result<Self> {
        cast::<T, Value>(value).map(Self::from).or_else(cast::<T, Self>).or_else(|value| Self::encode(&value))
    }

    /// Reads the content as a `T`. An error names the field that does not fit. Any content reads as `()`.
    pub fn decode<T: DeserializeOwned + 'static>(&self) -> Result<T> {
        let unparsed = produce(|| self.clone()).or_else(|| produce(|| self.0.value.clone())).or_else(|| produce(|| ()));
        if let Some(value) = unparsed {
            return Ok(value);
        }
        // Tracking the path is slow, so only a failure pays for it.
        T::deserialize(&self.0.value).or_else(|_| serde_path_to_error::deserialize(&self.0.value)).map_err(|error| {
            let message = match error.path().iter().next() {
                Some(_) => format!("field `{}`: {}", error.path(), error.inner()),
                None => error.inner().to_string(),
            };
            Error::new(ErrorKind::BadInput, message)
        })
    }

    /// As [`decode`](Self::decode), but a `Value` that is not shared is moved.
    pub(crate) fn into_decoded<T: DeserializeOwned + 'static>(self) -> Result<T> {
        match cast(self) {
            Ok(same) => Ok(same),
            Err(content) if TypeId::of::<T>() == TypeId::of::<Value>() => {
                cast(content.into_value()).or_else(|value| Self::from(value).decode())
            }
            Err(content) => content.decode(),
        }
    }

    /// The value, copied only if it is shared.
    pub fn into_value(self) -> Value {
        Arc::try_unwrap(self.0).map_or_else(|shared| shared.value.clone(), |shared| shared.value)
    }

    /// About how many bytes the JSON text takes.
    pub(crate) fn size(&self) -> usize {
        self.0.size.unwrap_or(usize::MAX)
    }

    /// Refuses content that is too large or too deep to store.
    #[inline]
    pub(crate) fn check(&self, max_bytes: usize) -> Result<()> {
        if self.0.size.is_some_and(|size| size <= max_bytes) { Ok(()) } else { Err(self.over_limit(max_bytes)) }
    }

    #[cold]
    fn over_limit(&self, max_bytes: usize) -> Error {
        let message = match self.0.size {
            Some(size) => {
                format!("content of {size} bytes is over the limit of {max_bytes}: raise `max_content_bytes`")
            }
            None => format!("content nests deeper than the limit of {} levels", Self::MAX_NESTING),
        };
        Error::new(ErrorKind::Limit, message)
    }

    /// A hash that ignores the order of keys. Stored runs depend on it never changing.
    pub(crate) fn digest(&self) -> u128 {
        *self.0.digest.get_or_init(|| self.0.size.map_or(0, |_| digest(&self.0.value)))
    }

    /// Whether both are the same allocation.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Gives `value` as a `U` if that is its type, and otherwise gives it back.
fn cast<T: 'static, U: 'static>(value: T) -> Result<U, T> {
    let mut slot = Some(value);
    let cast = (&mut slot as &mut dyn Any).downcast_mut::<Option<U>>().and_then(Option::take);
    cast.ok_or_else(|| slot.expect("not taken above"))
}

/// Calls `make` only if it makes a `T`.
fn produce<U: 'static, T: 'static>(make: impl FnOnce() -> U) -> Option<T> {
    (TypeId::of::<T>() == TypeId::of::<U>()).then(|| cast(make()).ok()).flatten()
}

/// About how many bytes of JSON `value` is, unless it nests too deep. Escapes are not counted, so text is not read.
pub(crate) fn size(value: &Value, levels_left: usize) -> Option<usize> {
    Some(match value {
        Value::Null | Value::Bool(_) => 4,
        Value::Number(number) => number.as_u64().map_or(8, |whole| whole.max(1).ilog10() as usize + 1),
        Value::String(text) => text.len() + 2,
        Value::Array(items) => {
            let levels_left = levels_left.checked_sub(1)?;
            items.iter().try_fold(1, |sum, item| Some(sum + size(item, levels_left)? + 1))?
        }
        Value::Object(fields) => {
            let levels_left = levels_left.checked_sub(1)?;
            fields.iter().try_fold(1, |sum, (key, field)| Some(sum + key.len() + size(field, levels_left)? + 4))?
        }
    })
}

fn digest(value: &Value) -> u128 {
    match value {
        Value::Null => 1,
        Value::Bool(flag) => 2 + u128::from(*flag),
        Value::Number(number) => match number.as_i128() {
            Some(whole) => mix(4, &whole.to_le_bytes()),
            None => mix(5, &number.as_f64().unwrap_or_default().to_le_bytes()),
        },
        Value::String(text) => mix(6, text.as_bytes()),
        Value::Array(items) => items.iter().fold(7, |state, item| mix(state, &digest(item).to_le_bytes())),
        // A sum, because a host that turns on `serde_json/preserve_order` changes the order of keys.
        Value::Object(fields) => {
            fields.iter().fold(8, |sum, (key, field)| sum.wrapping_add(mix(digest(field), key.as_bytes())))
        }
    }
}

impl From<Value> for Content {
    fn from(value: Value) -> Self {
        Self(Arc::new(Shared { size: size(&value, Self::MAX_NESTING), value, digest: OnceLock::new() }))
    }
}

impl From<Content> for Value {
    fn from(content: Content) -> Self {
        content.into_value()
    }
}

impl Default for Content {
    fn default() -> Self {
        Value::Null.into()
    }
}

impl Deref for Content {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0.value
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.is(other) || **self == **other
    }
}

impl Eq for Content {}

impl PartialEq<Content> for Value {
    fn eq(&self, other: &Content) -> bool {
        *self == **other
    }
}

macro_rules! compare_as_value {
    ($($other:ty),*) => {$(
        impl PartialEq<$other> for Content {
            fn eq(&self, other: &$other) -> bool {
                **self == *other
            }
        }
    )*};
}

compare_as_value!(Value, str, &str, String, bool, i32, i64, u32, u64, usize, f64);

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.value.fmt(f)
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.value.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::from)
    }
}

impl JsonSchema for Content {
    fn schema_name() -> Cow<'static, str> {
        Value::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Value::json_schema(generator)
    }
}
