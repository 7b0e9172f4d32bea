//! Each broken flow gives a message that a newcomer could act on.

use hermes::flow::Step;
use hermes::prelude::*;
use hermes::testing::{ScriptedAgent, ScriptedTool};
use hermes::{ActionCard, RuntimeBuilder};

#[message]
struct Query {
    query: String,
    limit: Option<u32>,
}

#[message]
struct Found {
    urls: Vec<String>,
    pages: Vec<Page>,
    count: u32,
}

#[message]
struct Page {
    url: String,
    mood: Mood,
    links: Vec<Page>,
}

#[message]
enum Mood {
    Calm,
    Angry,
}

#[message]
#[serde(deny_unknown_fields)]
struct Refund {
    ticket: String,
    cents: u64,
}

fn recipients() -> RuntimeBuilder {
    let helpdesk = AgentCard::new("helpdesk")
        .action(ActionCard::new::<Query, Found>("list_open", ""))
        .action(ActionCard::new::<Refund, bool>("close", ""));
    Runtime::builder()
        .agent(ScriptedAgent::new("echo"))
        .agent(ScriptedAgent::with_card(AgentCard::new("crawler").input::<Query>().output::<Found>()))
        .agent(ScriptedAgent::with_card(AgentCard::new("reader").input::<Page>().output::<String>()))
        .agent(ScriptedAgent::with_card(helpdesk))
        .tool(ScriptedTool::with_card(ToolCard::new("refund", "", hermes::input_schema::<Refund>())))
}

fn findings(text: &str) -> String {
    let findings = Flow::check_yaml("flow.yaml", text, recipients().in_memory().unwrap().directory());
    findings.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n")
}

/// A file whose first step is `fetch`, and whose second has these lines.
fn with_step(lines: &[&str]) -> String {
    format!("flow:\n  id: f\n  steps:\n    - id: fetch\n      agent: crawler\n    - {}\n", lines.join("\n      "))
}

fn refusal(flows: impl IntoIterator<Item = Flow>) -> String {
    let error = flows.into_iter().fold(recipients(), RuntimeBuilder::flow).in_memory().map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    error.to_string()
}

macro_rules! snapshots {
    ($($name:ident: $message:expr;)*) => {$(
        #[test]
        fn $name() {
            insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(stringify!($name), $message);
            });
        }
    )*};
}

macro_rules! step {
    ($($line:literal),*) => { findings(&with_step(&[$($line),*])) };
}

snapshots! {
    a_misspelt_key: step!("id: b", "agent: echo", "wehn: true");
    a_key_of_the_flow_in_a_step: step!("id: b", "agent: echo", "output: b.output");
    a_key_of_retry_in_a_step: step!("id: b", "agent: echo", "max_retries: 2");
    a_key_given_twice: step!("id: b", "when: true", "agent: echo", "when: false");
    an_input_given_twice: step!("id: b", "agent: echo", "inputs: { a: 1, a: 2 }");
    both_agent_and_tool: step!("id: b", "agent: echo", "tool: refund");
    no_recipient: step!("id: b", "inputs: 1");
    no_id: step!("agent: echo");
    an_id_used_twice: step!("id: fetch", "agent: echo");
    a_reserved_id: step!("id: input", "agent: echo");
    when_no: step!("id: b", "agent: echo", "when: no");
    when_a_list: step!("id: b", "agent: echo", "when: fetch.output.urls");
    a_template_without_quotes: step!("id: b", "agent: crawler", "inputs:", "  query: {{ input.q }}");
    a_template_never_closed: step!("id: b", "agent: echo", "inputs: { q: \"{{ input.q }\" }");
    a_path_without_braces: step!("id: b", "agent: echo", "inputs: { urls: fetch.output.urls }");
    a_bad_duration: step!("id: b", "agent: echo", "timeout: soon");
    a_bad_sleep: step!("id: b", "sleep: a while");
    a_bad_count: step!("id: b", "agent: echo", "retry: { max_retries: -1 }");
    a_bad_choice: step!("id: b", "agent: echo", "on_error: ignore");
    an_unknown_agent: step!("id: b", "agent: crawlr");
    an_unknown_action: step!("id: b", "agent: helpdesk", "action: list_opne");
    a_tool_called_an_agent: step!("id: b", "agent: refund");
    an_unknown_step_in_next: step!("id: b", "agent: echo", "next: ftech");
    an_unknown_step_in_a_path: step!("id: b", "agent: echo", "inputs_from: fecth.output.urls");
    a_path_that_skips_output: step!("id: b", "agent: echo", "inputs_from: fetch.urls");
    a_field_that_is_not_there: step!("id: b", "agent: echo", "inputs: { all: \"Read {{ fetch.output.url }} now\" }");
    a_field_of_a_list: step!("id: b", "agent: echo", "when: fetch.output.pages.url == ''");
    a_field_that_items_lack: step!("id: b", "agent: echo", "for_each: fetch.output.pages", "inputs: \"{{ item.title }}\"");
    a_field_that_a_filter_lacks: step!("id: b", "agent: echo", "for_each: fetch.output.pages | map(attribute='uri')");
    an_item_outside_for_each: step!("id: b", "agent: echo", "inputs: \"{{ item }}\"");
    for_each_over_an_object: step!("id: b", "agent: echo", "for_each: fetch.output");
    items_that_cannot_fit: step!("id: b", "agent: reader", "for_each: fetch.output.urls");
    an_input_of_the_wrong_type: step!("id: b", "tool: refund", "inputs: { ticket: \"{{ fetch.output.count }}\", cents: '5' }");
    a_missing_input: step!("id: b", "tool: refund", "inputs: { ticket: T-1 }");
    an_unknown_input: step!("id: b", "agent: crawler", "inputs: { query: tea, limt: 5 }");
    an_output_that_cannot_fit: step!("id: b", "tool: refund", "depends_on: fetch");
    a_merge_of_text: step!("id: b", "agent: echo", "inputs_from: [fetch.output, 'fetch.output.urls[0]']");
    a_comparison_of_unlike_types: step!("id: b", "agent: echo", "when: true and fetch.output.count > '100'");
    a_choice_that_does_not_exist: step!("id: b", "agent: echo", "when: fetch.output.pages[0].mood == 'angry'");
    bad_syntax: step!("id: b", "agent: echo", "when: fetch.output.count > 1 && true");
    an_unknown_filter: step!("id: b", "agent: echo", "when: fetch.output.urls | lenght > 0");
    a_function_call: step!("id: b", "agent: echo", "when: len(fetch.output.urls) > 0");
    until_without_max_rounds: step!("id: b", "agent: echo", "until: output.done");
    until_on_a_step_that_cannot_repeat: step!("id: b", "agent: crawler", "until: output.count > 9", "max_rounds: 3");
    concurrency_without_for_each: step!("id: b", "agent: echo", "concurrency: 5");
    a_cycle: step!("id: b", "agent: echo", "inputs_from: fetch.output", "next: fetch");
    an_approval_that_gates_nothing: step!("id: review", "agent: human_approver", "depends_on: fetch");
    an_approval_for_each_item: step!("id: review", "agent: human_approver", "for_each: input", "next: c\n    - { id: c, agent: echo }");
    on_reject_without_an_approval: step!("id: b", "agent: echo", "on_reject: continue");
    many_problems_at_once: step!("id: b", "agent: ecko", "timout: 5", "inputs_from: fetch.output.page", "next: c");
    a_tab: findings("flow:\n\tid: f\n");
    a_no_break_space: step!("id: b", "agent:\u{a0}echo", "when: true");
    a_markdown_fence: findings("```yaml\nflow:\n  id: f\n```\n");
    an_empty_file: findings("");
    no_flow_key: findings("id: f\nsteps: []\n");
    steps_as_a_mapping: findings("flow:\n  id: f\n  steps:\n    fetch: { agent: crawler }\n");
    two_documents: findings(&format!("{0}---\n{0}", with_step(&["{ id: b, agent: echo }"])));
    a_field_that_the_input_lacks: findings(
        "flow:\n  id: f\n  input_schema: { properties: { queue: {} } }\n  steps: [{ id: a, agent: echo }]\n  output: input.qeue\n"
    );
    problems_in_code: refusal([
        Flow::new("f").then("crawler").then("reader").then("refnd").then(Step::new("crawler", "echo").input_at("a b")),
        Flow::new("empty"),
    ]);
    a_cycle_of_flows: refusal([Flow::new("a").then("b"), Flow::new("b").then("a"), Flow::new("c").then("c")]);
    a_sub_flow_that_cannot_fit: refusal([
        Flow::new("outer").then(Step::from("inner").input(json!({ "q": 5 }))).then(Step::from("echo").input_at("inner.output.url")),
        Flow::from_yaml("flow: { id: inner, steps: [{ id: a, agent: crawler, inputs: { query: '{{ input.q }}' } }] }").unwrap(),
    ]);
}

#[test]
fn what_could_work_is_not_refused() {
    for lines in [
        ["agent: reader", "for_each: fetch.output.pages[0].links[0].links"],
        ["agent: crawler", "inputs: { query: 'n={{ fetch.output.count }}', limit: '{{ fetch.output.count / 2 }}' }"],
        ["agent: crawler", "inputs: { query: '{{ input.anything.at[0].all }}', limit: null }"],
        ["agent: helpdesk.close", "inputs_from: [input, input.cents]"],
        ["agent: echo", "inputs: \"{{ fetch.output.pages[0].mood == 'Calm' and fetch.status != 'SKIPPED' }}\""],
    ] {
        assert_eq!(findings(&with_step(&["id: b", lines[0], lines[1]])), "");
    }
}
