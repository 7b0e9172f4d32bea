//! A tool made at run time, from a closure and a schema.

use std::collections::BTreeSet;
use std::fmt;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind::{AdditionalProperties, Required, UnevaluatedProperties};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::arguments::Mistake;
use super::methods::Pending;
use super::schema::{CompiledSchema, path};
use super::traits::Tool;
use crate::card::ToolCard;
use crate::content::Content;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

type Work = dyn Fn(Content, Context) -> Pending<'static, Content> + Send + Sync;
type Test = dyn Fn(&Content) -> bool + Send + Sync;

/// A tool made from a closure, which is only given arguments that fit its card's schema.
///
/// An argument that the schema does not declare is refused, unless it sets `additionalProperties`.
pub struct FnTool {
    card: ToolCard,
    schema: CompiledSchema,
    /// The arguments from all parts of the schema, as one flat schema for errors to list.
    declared: Value,
    /// Accepts the declared names only. `None` if the schema asks for others too.
    names: Option<CompiledSchema>,
    work: Box<Work>,
    approve_when: Option<Box<Test>>,
}

impl FnTool {
    /// Fails if the card's input schema is not valid, is not an object's, or refers to anything outside itself.
    pub fn new<F, T>(card: ToolCard, work: impl Fn(Content, Context) -> F + Send + Sync + 'static) -> Result<Self>
    where
        F: Future<Output = Result<T>> + Send + 'static,
        T: Serialize + 'static,
    {
        let refuse = |error: Error| error.context(format_args!("cannot register `{}`", card.name));
        let schema = CompiledSchema::new(&card.input_schema).map_err(refuse)?;
        if !card.input_schema.is_object() || card.input_schema.get("type").is_some_and(|kind| kind != "object") {
            let advice = "arguments have names, so their schema has `\"type\": \"object\"`";
            return Err(refuse(Error::new(ErrorKind::Config, advice)));
        }
        let declarations = Declarations::of(&card.input_schema);
        let names = declarations.closed().as_ref().map(CompiledSchema::new).transpose().map_err(refuse)?;
        let declared = json!({ "properties": declarations.properties, "required": declarations.required });
        let work = move |arguments, ctx| -> Pending<Content> {
            let output = work(arguments, ctx);
            Box::pin(async move { Content::encode_owned(output.await?).map_err(Error::permanent) })
        };
        Ok(Self { card, schema, declared, names, work: Box::new(work), approve_when: None })
    }

    /// Has a person approve the calls whose arguments pass `test`.
    pub fn approve_when(self, test: impl Fn(&Content) -> bool + Send + Sync + 'static) -> Self {
        Self { approve_when: Some(Box::new(test)), ..self }
    }

    /// Gives the arguments back if they fit, with null as `{}`.
    fn check(&self, arguments: Content) -> Result<Content> {
        let arguments = match &*arguments {
            Value::Null => json!({}).into(),
            Value::Object(_) => arguments,
            other => return Err(Mistake::NotAnObject(other).explain(&self.declared)),
        };
        // Names first: a misspelt argument is a missing one too, and the spelling is the better clue.
        let mismatch = self.names.iter().chain([&self.schema]).find_map(|schema| schema.mismatch(&arguments));
        mismatch.map_or(Ok(()), |error| Err(self.explain(&error)))?;
        Ok(arguments)
    }

    fn explain(&self, error: &ValidationError) -> Error {
        let path = path(error);
        let mistake = match (path.as_str(), error.kind()) {
            ("", AdditionalProperties { unexpected } | UnevaluatedProperties { unexpected }) => {
                unexpected.first().map(|name| Mistake::Invented(name))
            }
            ("", Required { property }) => property.as_str().map(Mistake::Missing),
            _ => None,
        };
        mistake.unwrap_or(Mistake::Mistyped { path: &path, problem: error }).explain(&self.declared)
    }
}

impl Tool for FnTool {
    fn card(&self) -> ToolCard {
        self.card.clone()
    }

    fn call<'s: 'f, 'c: 'f, 'f>(&'s self, arguments: Content, ctx: &'c Context) -> Pending<'f, Content> {
        match self.check(arguments) {
            Ok(arguments) => (self.work)(arguments, ctx.clone()),
            Err(error) => Box::pin(std::future::ready(Err(error))),
        }
    }

    fn needs_approval(&self, arguments: &Content) -> Result<bool> {
        self.approve_when.as_ref().map_or(Ok(false), |test| Ok(test(&self.check(arguments.clone())?)))
    }
}

impl fmt::Debug for FnTool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("FnTool").field(&self.card.name).finish()
    }
}

/// What a schema says of its arguments' names, in itself and in the schemas that it is composed of.
#[derive(Default)]
struct Declarations {
    properties: Map<String, Value>,
    patterns: Map<String, Value>,
    /// Those that every call needs.
    required: Vec<Value>,
    allows_others: bool,
}

impl Declarations {
    fn of(root: &Value) -> Self {
        let (mut found, mut followed, mut parts) = (Self::default(), BTreeSet::new(), vec![(root, true)]);
        while let Some((part, always_applies)) = parts.pop() {
            found.add(part, always_applies);
            let target = part["$ref"].as_str().filter(|target| followed.insert(*target));
            let target = target.and_then(|target| root.pointer(target.strip_prefix('#')?));
            parts.extend(target.into_iter().chain(items(part, "allOf")).map(|part| (part, always_applies)));
            let choices = items(part, "anyOf").chain(items(part, "oneOf"));
            let branches = ["then", "else"].into_iter().filter_map(|key| part.get(key));
            let dependents = fields(part, "dependentSchemas").map(|(_, part)| part);
            parts.extend(choices.chain(branches).chain(dependents).map(|part| (part, false)));
        }
        found
    }

    fn add(&mut self, part: &Value, always_applies: bool) {
        for (name, schema) in fields(part, "properties") {
            let known = self.properties.entry(name).or_insert(Value::Bool(true));
            if *known == true {
                *known = schema.clone();
            }
        }
        for name in items(part, "required").filter_map(Value::as_str) {
            self.properties.entry(name).or_insert(Value::Bool(true));
            self.required.extend(always_applies.then(|| name.into()));
        }
        self.patterns.extend(fields(part, "patternProperties").map(|(pattern, _)| (pattern.clone(), true.into())));
        let allows = |key| part.get(key).is_some_and(|others| others != false);
        self.allows_others |= allows("additionalProperties") || allows("unevaluatedProperties");
    }

    /// A schema for the names alone, unless any name will do.
    fn closed(&self) -> Option<Value> {
        let names: Map<_, _> = self.properties.keys().map(|name| (name.clone(), true.into())).collect();
        let schema = json!({ "properties": names, "patternProperties": self.patterns, "additionalProperties": false });
        (!self.allows_others).then_some(schema)
    }
}

fn items<'a>(schema: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema[key].as_array().into_iter().flatten()
}

fn fields<'a>(schema: &'a Value, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema[key].as_object().into_iter().flatten()
}
