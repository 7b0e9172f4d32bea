//! What an agent's input or output must look like.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::card::input_schema;
use crate::content::Content;
use crate::error::Result;
#[cfg(feature = "validation")]
use crate::tool::schema::CompiledSchema;

/// A schema, and the Rust type that it came from, if any.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub schema: Content,
    read: Option<fn(&Content) -> Result<()>>,
}

impl Shape {
    pub fn of<T: DeserializeOwned + JsonSchema + 'static>() -> Self {
        Self { schema: input_schema::<T>().into(), read: Some(|content| content.decode::<T>().map(drop)) }
    }

    pub fn described_by(schema: Value) -> Self {
        Self { schema: schema.into(), read: None }
    }

    /// Whether a model's words are the value as they stand.
    pub fn is_text(&self) -> bool {
        self.schema["type"] == "string" && self.schema.get("enum").is_none()
    }

    /// Refuses a schema that is not valid, or that nothing in this build can check.
    pub fn compile(&self) -> Result<Check> {
        #[cfg(not(feature = "validation"))]
        if self.read.is_none() {
            let message = "a schema with no Rust type needs the feature `validation`";
            return Err(crate::error::Error::new(crate::error::ErrorKind::Config, message));
        }
        Ok(Check {
            read: self.read,
            #[cfg(feature = "validation")]
            schema: CompiledSchema::new(&self.schema)?,
        })
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::described_by)
    }
}

pub(super) struct Check {
    read: Option<fn(&Content) -> Result<()>>,
    #[cfg(feature = "validation")]
    schema: CompiledSchema,
}

impl Check {
    /// Checks what a caller sent. A Rust type alone decides, as it does for an agent in code.
    pub fn input(&self, content: &Content) -> Result<()> {
        self.read.map_or_else(|| self.output(content), |read| read(content))
    }

    /// Checks what a model wrote. A schema can say more than its type, such as a range.
    pub fn output(&self, content: &Content) -> Result<()> {
        self.read.map_or(Ok(()), |read| read(content))?;
        #[cfg(feature = "validation")]
        self.schema.check(content)?;
        Ok(())
    }
}
