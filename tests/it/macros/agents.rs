use std::time::Duration;

use hermes::{
    Agent, Content, Context, Error, FnTool, MessageEnvelope, Named, Policy, Result, RetryPolicy, ToolCard, agent,
    message, tool, tools,
};
use serde_json::{Value, json};

use super::registry_of;

#[message]
struct Topic {
    /// What to look for.
    query: String,
}

#[tool]
fn count_words(text: String) -> usize {
    text.split_whitespace().count()
}

struct Billing;

#[tools]
impl Billing {
    #[tool]
    async fn refund(&self) {}
}

struct HelpDesk;

/// Answers questions.
#[agent(
    tools(CountWords, Billing::REFUND, "files.*"),
    senders("caller", "triage*"),
    timeout = 90,
    retries = 0,
    concurrency = 3
)]
impl HelpDesk {
    async fn process(&self, ctx: &Context, topic: Topic) -> Result<usize> {
        ctx.record("length", async { self.measure(&topic.query) }).await
    }

    /// Lists the open tickets.
    #[action(name = "list")]
    async fn list_open(&self) -> Vec<u8> {
        vec![7]
    }

    #[action]
    async fn r#return(&self, _: Value) -> anyhow::Result<()> {
        Err(anyhow::Error::from(Error::permanent("too late")).context("cannot return it"))
    }

    fn measure(&self, text: &str) -> usize {
        text.len()
    }
}

struct Repeater<T>(T);

#[agent(name = "text.repeater", description = "Repeats itself.")]
impl<T> Repeater<T>
where
    T: Clone + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + schemars::JsonSchema + 'static,
{
    #[action]
    async fn repeat(&self, times: usize) -> Vec<T> {
        vec![self.0.clone(); times]
    }
}

/// Calls `process` directly, with the context that a registry gives its tools.
async fn process(agent: impl Agent, action: Option<&str>, input: Value) -> Result<Content> {
    let (agent, mut envelope) = (std::sync::Arc::new(agent), MessageEnvelope::new("agent", input));
    envelope.action = action.map(Into::into);
    let relay = FnTool::new(ToolCard::new("relay", "", json!({})), move |_, ctx| {
        let (agent, envelope) = (agent.clone(), envelope.clone());
        async move { Ok(agent.process(envelope, &ctx).await?.content) }
    });
    registry_of(relay?).call("relay", json!({})).await
}

#[test]
fn the_card_comes_from_the_options_types_and_doc_comments() {
    let card = HelpDesk.card();

    assert_eq!((&*card.name, &*card.description), ("help_desk", "Answers questions."));
    assert_eq!(card.senders, ["caller", "triage*"]);
    assert_eq!(card.policy, Policy::new().timeout(Duration::from_secs(90)).retry(RetryPolicy::none()).concurrency(3));
    let [process, list, _] = &card.actions[..] else { panic!("{:?}", card.actions) };
    assert_eq!(process.input_schema.as_ref().unwrap()["properties"]["query"]["description"], "What to look for.");
    assert_eq!((&*list.name, &*list.description, &list.input_schema), ("list", "Lists the open tickets.", &None));
    assert_eq!(list.output_schema.as_ref().unwrap()["type"], "array");
}

#[test]
fn only_function_tools_come_with_their_agent() {
    let brought: Vec<_> = Agent::tools(&HelpDesk).iter().map(|tool| tool.card().name).collect();

    assert_eq!(HelpDesk.card().tools, ["count_words", "refund", "files.*"]);
    assert_eq!(brought, ["count_words"]);
}

#[test]
fn an_address_names_its_agent_and_action() {
    assert_eq!(HelpDesk::PROCESS.to_name(), "help_desk");
    assert_eq!(HelpDesk::LIST_OPEN.to_name(), "help_desk.list");
    assert_eq!(HelpDesk::RETURN.to_name(), "help_desk.return");
    assert_eq!(Repeater::<u8>::REPEAT.to_name(), "text.repeater.repeat");
}

#[tokio::test]
async fn an_envelope_with_no_action_goes_to_process_or_the_only_one() {
    assert_eq!(process(HelpDesk, None, json!({ "query": "tea" })).await.unwrap(), 3);
    assert_eq!(process(Repeater('a'), None, json!(2)).await.unwrap(), json!(["a", "a"]));
}

#[tokio::test]
async fn an_action_with_no_input_takes_any_content() {
    assert_eq!(process(HelpDesk, Some("list"), json!({ "from": "the step before" })).await.unwrap(), json!([7]));
}

#[tokio::test]
async fn a_failure_says_what_was_wrong() {
    use hermes::ErrorKind::{BadInput, Permanent, UnknownRecipient};

    for (action, kind, message) in [
        ("process", BadInput, "the input does not fit: field `query`: invalid type: integer `1`, expected a string"),
        ("return", Permanent, "cannot return it: too late"),
        ("measure", UnknownRecipient, "`measure` is not an action of `help_desk`, whose actions are `process`, `list`"),
    ] {
        let error = process(HelpDesk, Some(action), json!({ "query": 1 })).await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(error.message().starts_with(message), "{error}");
    }
}
