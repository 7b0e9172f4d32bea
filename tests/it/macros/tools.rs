use hermes::{Context, IntoTools, Result, Tool, message, tool, tools};
use serde_json::json;

#[message]
#[derive(Debug)]
#[serde(rename_all = "snake_case")]
enum Order {
    Newest,
    Oldest,
}

/// Searches the notes.
#[tool(idempotent, timeout = "5s")]
async fn search(
    /// What to look for.
    query: String,
    _ctx: &Context,
    #[default = 5] limit: i32,
    order: Option<Order>,
) -> Result<String> {
    Ok(format!("{query} {limit} {order:?}"))
}

struct Billing(u32);

#[tools]
impl Billing {
    #[tool(approve_when = |refund| refund.amount > 100)]
    async fn refund(&self, amount: u32) -> u32 {
        self.0 - amount
    }

    #[tool]
    fn balance(&self) -> std::io::Result<u32> {
        Ok(self.0)
    }
}

#[test]
fn a_schema_comes_from_the_types_and_doc_comments() {
    let card = Search.card();
    assert_eq!(card.description, "Searches the notes.");
    assert_eq!(
        card.input_schema,
        json!({
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "What to look for." },
                "limit": { "type": "integer", "format": "int32", "default": 5 },
                "order": { "type": ["string", "null"], "enum": ["newest", "oldest", null] },
            },
            "required": ["query"],
            "additionalProperties": false,
        })
    );
}

#[test]
fn each_marked_method_is_a_tool() {
    let names: Vec<_> = Billing(1).into_tools().iter().map(|tool| tool.card().name).collect();
    assert_eq!(names, ["refund", "balance"]);
}
