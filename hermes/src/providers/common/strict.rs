//! Narrows a schema to the subset that a provider can enforce while it decodes.

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::reply::items_of;
use super::schema::has_type;

const ALWAYS_KEPT: &[&str] = &["type", "enum", "const", "description"];
/// Leaving these out would change the shape of the answer, not only loosen a check.
const BEYOND_STRICT: &[&str] = &["$ref", "allOf", "if", "prefixItems", "patternProperties"];
const FORMATS: &[&str] = &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// What one provider's strict mode takes.
pub struct StrictRules {
    /// The checks that it enforces. Others are left out, for the caller to make.
    pub checks: &'static [&'static str],
    /// Whether an object must require all its properties.
    pub all_required: bool,
}

impl StrictRules {
    /// The strict form of a flattened schema, unless that would forbid answers that the schema is meant to allow.
    pub fn narrow(&self, schema: &Value) -> Option<Value> {
        let fields = schema.as_object()?;
        let choices = fields.get("anyOf").or(fields.get("oneOf"));
        let says_what = choices.is_some() || ["type", "enum", "const"].iter().any(|key| fields.contains_key(*key));
        if !says_what || BEYOND_STRICT.iter().any(|keyword| fields.contains_key(*keyword)) {
            return None;
        }
        let kept = fields.iter().filter(|(keyword, value)| match keyword.as_str() {
            "format" => FORMATS.iter().any(|format| *value == format),
            keyword => ALWAYS_KEPT.contains(&keyword) || self.checks.contains(&keyword),
        });
        let mut strict: Map<_, _> = kept.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
        if let Some(choices) = choices {
            if fields.contains_key("properties") {
                return None;
            }
            let choices = choices.as_array()?.iter().map(|choice| self.narrow(choice));
            strict.remove("type");
            strict.insert("anyOf".into(), choices.collect::<Option<_>>()?);
            return Some(strict.into());
        }
        if has_type(&schema["type"], "array") {
            strict.insert("items".into(), self.narrow(&schema["items"])?);
        }
        if has_type(&schema["type"], "object") {
            self.close(schema, &mut strict)?;
        }
        Some(strict.into())
    }

    fn close(&self, schema: &Value, strict: &mut Map<String, Value>) -> Option<()> {
        if schema.get("additionalProperties").is_some_and(|others| others != false) {
            return None;
        }
        let demanded: HashSet<_> = items_of(&schema["required"]).iter().filter_map(Value::as_str).collect();
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, property) in schema["properties"].as_object()? {
            let is_required = demanded.contains(name.as_str());
            // An optional property can be required without loss only if `null` can stand for its absence.
            if self.all_required && !is_required && !nullable(property) {
                return None;
            }
            if self.all_required || is_required {
                required.push(name.as_str());
            }
            properties.insert(name.clone(), self.narrow(property)?);
        }
        strict.insert("properties".into(), properties.into());
        strict.insert("required".into(), required.into());
        strict.insert("additionalProperties".into(), false.into());
        Some(())
    }
}

fn nullable(schema: &Value) -> bool {
    has_type(&schema["type"], "null") || schema["anyOf"].as_array().is_some_and(|choices| choices.iter().any(nullable))
}
