//! Rewrites JSON Schemas into the plain shape that providers and models read best.

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value, json};

use crate::content::Content;

/// Keywords that hold a schema, or a list of them.
const NESTED: &[&str] = &[
    "items",
    "prefixItems",
    "additionalItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
/// Keywords that hold schemas by name.
const NAMED: &[&str] = &["properties", "patternProperties", "dependentSchemas", "dependencies"];
const DROPPED: &[&str] = &["$defs", "definitions", "$schema", "$id"];
/// Providers refuse these at the top of a schema.
pub const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

const MAX_BYTES: usize = 1 << 20;
/// How much inlining may add. Past that, references are kept: they can stand for exponentially much.
const MAX_GROWTH_BYTES: usize = 16 << 10;
const MAX_INLINE_DEPTH: usize = 32;

/// Inlines references. Those that cannot be inlined point into `$defs` at the top.
pub fn flatten(schema: &Content) -> Result<Value, String> {
    if schema.size() > MAX_BYTES {
        return Err(format!("is over the limit of {MAX_BYTES} bytes or {} levels", Content::MAX_NESTING));
    }
    let attempt = |inline, room| {
        Flattener { root: schema, inline, room, open: vec!["#"], kept: Vec::new(), places: HashMap::default() }.run()
    };
    match attempt(true, schema.size() + MAX_GROWTH_BYTES) {
        Err(Stop::TooLarge) => attempt(false, 2 * MAX_BYTES),
        outcome => outcome,
    }
    .map_err(|stop| match stop {
        Stop::TooLarge => format!("grows past the limit of {MAX_BYTES} bytes"),
        Stop::Dangling(reference) => format!("refers to `{reference}`, which is not in it: put that under `$defs`"),
    })
}

/// The schema of a tool's arguments, as an object with properties.
pub fn arguments(schema: &Content) -> Result<Value, String> {
    let mut fields = match flatten(schema)? {
        Value::Object(fields) if fields.get("type").is_none_or(|kind| has_type(kind, "object")) => fields,
        Value::Bool(true) | Value::Null => Map::new(),
        _ => return Err("is not that of an object: put the arguments in one".into()),
    };
    if fields.contains_key("$ref") {
        return Err("is only a reference to itself: describe its arguments".into());
    }
    fields.insert("type".into(), "object".into());
    let mut properties = match fields.remove("properties") {
        Some(Value::Object(properties)) => properties,
        _ => Map::new(),
    };
    // The branches' properties are offered side by side, and the rule that ties them becomes words.
    for keyword in COMBINATORS {
        let Some(branches) = fields.remove(keyword) else { continue };
        let mut offered = Map::new();
        let branch_properties = branches.as_array().into_iter().flatten().filter_map(|it| it["properties"].as_object());
        for (name, property) in branch_properties.flatten() {
            let choices = offered.entry(name).or_insert_with(|| json!({ "anyOf": [] }));
            choices["anyOf"].as_array_mut().expect("made above").push(property.clone());
        }
        offered.extend(properties);
        properties = offered;
        let before = fields.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{before}\nThe arguments must also fit: {}", json!({ keyword: branches }));
        fields.insert("description".into(), description.trim_start().into());
    }
    fields.insert("properties".into(), properties.into());
    Ok(fields.into())
}

/// Whether the value of a `type` keyword allows `name`.
pub fn has_type(kind: &Value, name: &str) -> bool {
    kind == name || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == name))
}

enum Stop {
    TooLarge,
    Dangling(String),
}

struct Flattener<'a> {
    root: &'a Value,
    /// If not, only a reference at the very top is inlined.
    inline: bool,
    /// Bytes that may still be written.
    room: usize,
    /// The references being inlined. To meet one again is to have found a loop.
    open: Vec<&'a str>,
    /// References that stay. Each is named for its place here.
    kept: Vec<&'a str>,
    places: HashMap<&'a str, usize>,
}

impl<'a> Flattener<'a> {
    fn run(mut self) -> Result<Value, Stop> {
        let mut flat = self.walk(self.root, 0)?;
        let mut definitions = Map::new();
        while let Some(&reference) = self.kept.get(definitions.len()) {
            self.open = vec![reference];
            let definition = self.walk(self.resolve(reference)?, 1)?;
            definitions.insert(definition_name(reference, definitions.len()), definition);
        }
        if let Some(fields) = flat.as_object_mut().filter(|_| !definitions.is_empty()) {
            fields.insert("$defs".into(), definitions.into());
        }
        Ok(flat)
    }

    fn walk(&mut self, schema: &'a Value, depth: usize) -> Result<Value, Stop> {
        let fields = match schema {
            Value::Object(fields) => fields,
            Value::Array(schemas) => return schemas.iter().map(|schema| self.walk(schema, depth + 1)).collect(),
            other => return self.copy(other),
        };
        self.spend(2)?;
        let mut flat = Map::new();
        for (keyword, value) in fields.iter().filter(|(keyword, _)| !DROPPED.contains(&keyword.as_str())) {
            self.spend(keyword.len())?;
            let value = match value {
                Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                    self.spend(named.keys().map(String::len).sum())?;
                    let walked = named.iter().map(|(name, schema)| Ok((name, self.walk(schema, depth + 1)?)));
                    walked.collect::<Result<_, _>>()?
                }
                _ if NESTED.contains(&keyword.as_str()) => self.walk(value, depth + 1)?,
                // Anything else is data, in which `$ref` means nothing.
                _ => self.copy(value)?,
            };
            flat.insert(keyword.clone(), value);
        }
        let Some(reference) = schema["$ref"].as_str() else { return Ok(flat.into()) };
        if self.open.contains(&reference) || self.open.len() + depth > MAX_INLINE_DEPTH || !self.inline && depth > 0 {
            flat.insert("$ref".into(), self.keep(reference).into());
            return Ok(flat.into());
        }
        self.open.push(reference);
        let target = self.walk(self.resolve(reference)?, depth)?;
        self.open.pop();
        flat.remove("$ref");
        Ok(merge(target, flat))
    }

    fn keep(&mut self, reference: &'a str) -> String {
        let index = *self.places.entry(reference).or_insert_with(|| {
            self.kept.push(reference);
            self.kept.len() - 1
        });
        format!("#/$defs/{}", definition_name(reference, index))
    }

    fn resolve(&self, reference: &str) -> Result<&'a Value, Stop> {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(&percent_decode(pointer)));
        target.ok_or_else(|| Stop::Dangling(reference.into()))
    }

    fn copy(&mut self, data: &Value) -> Result<Value, Stop> {
        let data = Content::from(data.clone());
        self.spend(data.size())?;
        Ok(data.into_value())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Stop> {
        self.room = self.room.checked_sub(bytes).ok_or(Stop::TooLarge)?;
        Ok(())
    }
}

/// Adds the keywords that stood beside a reference to what it refers to.
fn merge(target: Value, beside: Map<String, Value>) -> Value {
    let mut merged = match target {
        Value::Object(fields) => fields,
        Value::Bool(true) => Map::new(),
        other => return other,
    };
    for (keyword, value) in beside {
        match (merged.get_mut(&keyword), value) {
            (Some(Value::Object(all)), Value::Object(more)) if keyword == "properties" => all.extend(more),
            (Some(Value::Array(all)), Value::Array(more)) if keyword == "required" => {
                let repeated: HashSet<_> = more.iter().collect();
                all.retain(|name| !repeated.contains(name));
                all.extend(more);
            }
            (_, value) => _ = merged.insert(keyword, value),
        }
    }
    merged.into()
}

fn definition_name(reference: &str, index: usize) -> String {
    let last = reference.rsplit('/').next().unwrap_or_default();
    format!("{}_{index}", last.replace(|character: char| !character.is_ascii_alphanumeric(), ""))
}

fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let escape = piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.unwrap_or((b'%', piece));
        bytes.push(byte);
        bytes.extend(rest.bytes());
    }
    String::from_utf8_lossy(&bytes).into()
}
