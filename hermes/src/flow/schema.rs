//! Between JSON Schemas and the checker's types.

use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::types::{Fields, Type};

/// A recursive schema has no end, so what lies past these limits is taken as anything.
const DEEPEST: usize = 16;
const MOST_REFERENCES: usize = 256;

pub(crate) fn to_type(schema: Option<&Value>) -> Type {
    schema.map_or(Type::Any, |root| Reader { root, references_left: MOST_REFERENCES }.read(root, DEEPEST))
}

struct Reader<'a> {
    root: &'a Value,
    references_left: usize,
}

impl Reader<'_> {
    fn read(&mut self, schema: &Value, levels: usize) -> Type {
        let Some(levels) = levels.checked_sub(1) else { return Type::Any };
        let alternatives = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
        if let Some(value) = schema.get("const") {
            Type::of(value)
        } else if let Some(values) = schema["enum"].as_array() {
            Type::either(values.iter().map(Type::of))
        } else if let Some(options) = alternatives.filter(|_| schema.get("properties").is_none()) {
            Type::either(options.iter().map(|option| self.read(option, levels)))
        } else if let Some(kinds) = schema["type"].as_array() {
            Type::either(kinds.iter().map(|kind| self.read_as(kind, schema, levels)))
        } else if let Some(target) = schema["$ref"].as_str().filter(|_| schema.get("properties").is_none()) {
            let target = target.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            self.references_left = self.references_left.saturating_sub(1);
            target.filter(|_| self.references_left > 0).map_or(Type::Any, |target| self.read(target, levels))
        } else {
            self.read_as(&schema["type"], schema, levels)
        }
    }

    fn read_as(&mut self, kind: &Value, schema: &Value, levels: usize) -> Type {
        match kind.as_str() {
            Some("null") => Type::Null,
            Some("boolean") => Type::Bool,
            Some("integer") => Type::Integer,
            Some("number") => Type::Number,
            Some("string") => Type::Text,
            Some("array") if schema.get("prefixItems").is_some() => Type::list(Type::Any),
            Some("array") => Type::list(self.read(&schema["items"], levels)),
            Some("object") => self.object(schema, levels),
            _ if schema.get("properties").is_some() => self.object(schema, levels),
            _ => Type::Any,
        }
    }

    /// A Rust struct's schema does not rule out other fields, yet it has none. So naming some is taken to close it.
    fn object(&mut self, schema: &Value, levels: usize) -> Type {
        const ADDING_FIELDS: [&str; 7] =
            ["oneOf", "anyOf", "allOf", "$ref", "if", "patternProperties", "dependentSchemas"];
        let properties = schema["properties"].as_object().into_iter().flatten();
        let mut fields = Fields {
            named: properties.map(|(key, field)| (key.clone(), self.read(field, levels))).collect(),
            required: schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .map(Into::into)
                .collect(),
            ..Fields::default()
        };
        fields.required.iter().for_each(|key| _ = fields.named.entry(key.clone()).or_default());
        match schema.get("additionalProperties").or(schema.get("unevaluatedProperties")) {
            _ if ADDING_FIELDS.iter().any(|key| schema.get(key).is_some()) => fields.others = Some(Type::Any),
            Some(Value::Bool(false)) => fields.is_strict = true,
            Some(others) => fields.others = Some(self.read(others, levels)),
            None => fields.others = schema["properties"].as_object().is_none_or(Map::is_empty).then_some(Type::Any),
        }
        Type::Object(Rc::new(fields))
    }
}

pub(crate) fn from_type(of: &Type) -> Option<Value> {
    (!matches!(of, Type::Any)).then(|| write(of, DEEPEST))
}

fn write(of: &Type, levels: usize) -> Value {
    let Some(levels) = levels.checked_sub(1) else { return json!({}) };
    match of {
        Type::Any => json!({}),
        Type::Null => json!({ "type": "null" }),
        Type::Bool => json!({ "type": "boolean" }),
        Type::Integer => json!({ "type": "integer" }),
        Type::Number => json!({ "type": "number" }),
        Type::Text => json!({ "type": "string" }),
        Type::Exactly(value) => json!({ "const": value }),
        Type::List(item) => json!({ "type": "array", "items": write(item, levels) }),
        Type::Either(options) => json!({ "anyOf": Value::from_iter(options.iter().map(|it| write(it, levels))) }),
        Type::Object(fields) => {
            let properties: Map<_, _> = fields.named.iter().map(|(key, it)| (key.clone(), write(it, levels))).collect();
            let mut schema = json!({ "type": "object", "properties": properties });
            if !fields.required.is_empty() {
                schema["required"] = json!(fields.required);
            }
            if let Some(others) = &fields.others {
                schema["additionalProperties"] = write(others, levels);
            }
            schema
        }
    }
}
