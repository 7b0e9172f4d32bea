//! Checks values against a JSON Schema that is given at run time.

use std::fmt::Write;

use jsonschema::paths::LocationSegment;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::text::abridge;
use crate::error::{Error, ErrorKind, Result};

/// A schema that is known to be valid, ready for many checks.
pub(crate) struct CompiledSchema(Validator);

impl CompiledSchema {
    /// Refuses a schema that is not valid, or that refers to anything outside itself.
    pub fn new(schema: &Value) -> Result<Self> {
        // Said outright, since a host that uses jsonschema too may turn on the features that fetch.
        jsonschema::options()
            .offline()
            .build(schema)
            .map(Self)
            .map_err(|error| Error::new(ErrorKind::Config, format!("the schema is not valid: {}", describe(&error))))
    }

    /// An error names the first field that does not fit.
    pub fn check(&self, value: &Value) -> Result<()> {
        self.mismatch(value).map_or(Ok(()), |error| Err(Error::new(ErrorKind::BadInput, describe(&error))))
    }

    pub(super) fn mismatch<'a>(&self, value: &'a Value) -> Option<ValidationError<'a>> {
        self.0.validate(value).err()
    }
}

/// Where the error is, written as serde would: `items[0].name`.
pub(super) fn path(error: &ValidationError) -> String {
    error.instance_path().segments().fold(String::new(), |mut path, segment| {
        _ = match segment {
            LocationSegment::Index(index) => write!(path, "[{index}]"),
            LocationSegment::Property(key) if path.is_empty() => write!(path, "{key}"),
            LocationSegment::Property(key) => write!(path, ".{key}"),
        };
        path
    })
}

fn describe(error: &ValidationError) -> String {
    match (path(error), error.to_string()) {
        (path, problem) if path.is_empty() => abridge(&problem).into_owned(),
        (path, problem) => format!("field `{}`: {}", abridge(&path), abridge(&problem)),
    }
}
