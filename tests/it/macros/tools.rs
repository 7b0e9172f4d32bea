use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use hermes::{Context, Error, ErrorKind, Named, Policy, Result, RetryPolicy, Tool, message, tool, tools};
use serde_json::{Value, json};

use super::registry_of;

#[message]
#[derive(Debug, Clone)]
#[serde(rename_all = "snake_case")]
enum Order {
    Newest,
    Oldest,
}

/// Searches the notes.
///
/// Case is ignored.
#[tool(idempotent, timeout = "1m 30s", retries = 3, concurrency = 2)]
async fn search(
    /// What to look for.
    query: String,
    ctx: &Context,
    #[default = -5] limit: i32,
    #[default = "en"] language: String,
    #[serde(default)] exact: bool,
    order: Option<Order>,
) -> Result<String> {
    Ok(format!("{}: {query} {limit} {language} {exact} {order:?}", ctx.envelope().recipient))
}

#[test]
fn a_schema_comes_from_the_types_and_doc_comments() {
    let card = Search.card();

    assert_eq!(card.description, "Searches the notes.\n\nCase is ignored.");
    assert_eq!(card.output_schema, Some(json!({ "type": "string" })));
    assert_eq!(
        card.input_schema,
        json!({
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "What to look for." },
                "limit": { "type": "integer", "format": "int32", "default": -5 },
                "language": { "type": "string", "default": "en" },
                "exact": { "type": "boolean", "default": false },
                "order": { "type": ["string", "null"], "enum": ["newest", "oldest", null] },
            },
            "required": ["query"],
            "additionalProperties": false,
        })
    );
}

#[test]
fn options_reach_the_card() {
    /// Not this.
    #[tool(name = "clock.now", description = "Tells the time.", timeout = 0.25)]
    fn now() {}

    let (search, now) = (Search.card(), Now.card());

    let policy = Policy::new().timeout(Duration::from_secs(90)).retry(RetryPolicy::retries(3)).concurrency(2);
    assert_eq!((search.idempotent, search.blocking, search.policy), (true, false, policy));
    assert_eq!((now.idempotent, now.blocking, now.policy.timeout), (false, true, Some(Duration::from_millis(250))));
    assert_eq!((&*now.name, &*Now.to_name(), &*now.description), ("clock.now", "clock.now", "Tells the time."));
    assert_eq!(now.input_schema, json!({ "type": "object", "properties": {}, "additionalProperties": false }));
}

#[tokio::test]
async fn arguments_left_out_take_their_defaults() {
    let output = registry_of(Search).call("search", json!({ "query": "tea" })).await.unwrap();

    assert_eq!(output, "search: tea -5 en false None");
}

#[tokio::test]
async fn raw_and_unused_names_are_plain_in_json_and_the_function_stays_callable() {
    #[tool]
    async fn r#match(mut r#type: String, _unused: u8, arguments: u8) -> String {
        r#type.push_str(&arguments.to_string());
        r#type
    }

    let arguments = serde_json::to_value(MatchArgs { r#type: "a".into(), unused: 0, arguments: 1 }).unwrap();

    assert_eq!(arguments, json!({ "type": "a", "unused": 0, "arguments": 1 }));
    assert_eq!(registry_of(Match).call("match", arguments).await.unwrap(), "a1");
    assert_eq!(r#match("b".into(), 0, 2).await, "b2");
}

#[message]
struct SearchResult {
    hits: u8,
}

type Fallible<T> = Result<T, String>;

struct Returns;

#[tools]
impl Returns {
    #[tool]
    async fn nothing() {}

    #[tool]
    async fn only_named_like_a_result() -> SearchResult {
        SearchResult { hits: 1 }
    }

    #[tool]
    async fn alias(fail: bool) -> Fallible<u8> {
        if fail { Err("no".into()) } else { Ok(1) }
    }

    #[tool]
    async fn refused() -> std::io::Result<()> {
        Err(std::io::ErrorKind::ConnectionRefused.into())
    }

    #[tool]
    async fn wrapped() -> anyhow::Result<()> {
        Err(anyhow::Error::from(Error::transient("busy")).context("while saving"))
    }

    #[tool]
    async fn unwritable() -> std::collections::BTreeMap<Vec<u8>, u8> {
        [(vec![1], 1)].into()
    }
}

#[tokio::test]
async fn a_result_is_known_by_its_type_and_not_its_name() {
    let tools = registry_of(Returns);

    assert_eq!(tools.call("nothing", Value::Null).await.unwrap(), Value::Null);
    assert_eq!(tools.call("only_named_like_a_result", json!({})).await.unwrap(), json!({ "hits": 1 }));
    assert_eq!(tools.call("alias", json!({ "fail": false })).await.unwrap(), 1);
    assert_eq!(tools.call("alias", json!({ "fail": true })).await.unwrap_err().to_string(), "`alias`: no");
}

#[tokio::test]
async fn any_error_keeps_its_kind() {
    let tools = registry_of(Returns);
    let failure = async |name| tools.call(name, json!({})).await.unwrap_err();

    assert_eq!(failure("refused").await.kind(), ErrorKind::Unreachable);
    assert_eq!(failure("wrapped").await.kind(), ErrorKind::Transient);
    assert_eq!(failure("wrapped").await.message(), "while saving: busy");
    assert_eq!(failure("unwritable").await.kind(), ErrorKind::Permanent);
}

struct Billing<T>(AtomicU32, T);

fn over_100(refund: &RefundArgs) -> bool {
    refund.amount > 100
}

#[tools]
impl<T: Send + Sync + 'static> Billing<T> {
    #[tool(approve_when = over_100)]
    async fn refund(&self, amount: u32) {
        self.0.fetch_add(amount, SeqCst);
    }

    #[tool]
    fn refunded(&self) -> u32 {
        self.0.load(SeqCst)
    }

    #[tool(approve)]
    async fn close(&self) {}

    #[cfg(any())]
    #[tool]
    async fn absent(&self, of: NoSuchType) {}
}

#[tokio::test]
async fn methods_share_their_value_with_each_other_and_the_application() {
    let billing = Arc::new(Billing(AtomicU32::new(0), ()));
    let tools = registry_of(billing.clone());

    tools.call("refund", json!({ "amount": 100 })).await.unwrap();

    assert_eq!(tools.call("refunded", json!({})).await.unwrap(), 100);
    assert_eq!(billing.refunded(), 100);
    assert_eq!(Billing::<()>::REFUND.to_name(), "refund");
}

#[tokio::test]
async fn a_call_that_needs_approval_does_not_run_without_a_runtime() {
    let tools = registry_of(Billing(AtomicU32::new(0), ()));
    let kind = async |name, arguments| tools.call(name, arguments).await.unwrap_err().kind();

    assert_eq!(kind("refund", json!({ "amount": 101 })).await, ErrorKind::Refused);
    assert_eq!(kind("close", json!({})).await, ErrorKind::Refused);
    assert_eq!(kind("close", json!({ "now": true })).await, ErrorKind::BadInput);
    assert_eq!(tools.call("refunded", json!({})).await.unwrap(), 0);
}
