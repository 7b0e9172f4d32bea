//! What hermes offers to the official client and to the conformance suite.

use hermes::FnTool;
use hermes::prelude::*;
use hermes::serve::Expose;

/// Adds two numbers.
#[tool(idempotent)]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Pays an amount, once a person has agreed.
#[tool(approve)]
async fn pay(amount: u32) -> u32 {
    amount
}

/// Is registered, and not exposed.
#[tool]
async fn hidden() {}

/// Always fails.
#[tool]
async fn test_error_handling() -> Result<()> {
    Err(Error::permanent("out of tea"))
}

#[message]
struct Count {
    words: usize,
}

struct Counter;

/// Counts the words in a text.
#[agent(name = "counter")]
impl Counter {
    async fn process(&self, text: String) -> Result<Count> {
        Ok(Count { words: text.split_whitespace().count() })
    }
}

pub fn expose() -> Result<Expose> {
    let builder = Runtime::builder().tool(Add).tool(Pay).tool(Hidden).tool(TestErrorHandling).agent(Counter);
    let mut builder = builder.flow(Flow::new("count").then("counter"));
    for (name, schema, output) in asked_for_by_the_suite() {
        let card = ToolCard::new(name, "Gives what the conformance suite asks for.", schema);
        builder = builder.tool(FnTool::new(card, move |_, _| std::future::ready(Ok(output.clone())))?);
    }
    Expose::new(builder.in_memory()?, ["add", "pay", "counter", "count", "test_*", "json_*"])
}

fn asked_for_by_the_suite() -> [(&'static str, Value, Value); 6] {
    let text = json!({ "type": "text", "text": "tea" });
    let image = json!({ "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo=" });
    let audio = json!({ "type": "audio", "mimeType": "audio/wav", "data": "UklGRg==" });
    let resource = json!({ "uri": "test://tea", "mimeType": "text/plain", "text": "tea" });
    let resource = json!({ "type": "resource", "resource": resource });
    let modern = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": { "address": { "type": "object", "properties": { "city": { "type": "string" } } } },
        "properties": { "name": { "type": "string" }, "address": { "$ref": "#/$defs/address" } },
        "additionalProperties": false,
    });
    let none = || json!({ "type": "object" });
    [
        ("test_simple_text", none(), json!("tea")),
        ("test_image_content", none(), json!({ "content": [image] })),
        ("test_audio_content", none(), json!({ "content": [audio] })),
        ("test_embedded_resource", none(), json!({ "content": [resource] })),
        ("test_multiple_content_types", none(), json!({ "content": [text, image, resource] })),
        ("json_schema_2020_12_tool", modern, Value::Null),
    ]
}
