use std::future::pending;
use std::time::Duration;

use hermes::{Context, ErrorKind, Result, ToolRegistry, tool, tools};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::registry_of;

/// Gives its value back.
#[tool]
async fn echo(value: Value) -> Value {
    value
}

struct Faults;

#[tools]
impl Faults {
    #[tool]
    async fn pay() {
        pending().await
    }

    #[tool(idempotent, timeout = 5)]
    async fn look() {
        pending().await
    }

    #[tool]
    async fn dropped() -> std::io::Result<()> {
        Err(std::io::ErrorKind::ConnectionReset.into())
    }

    #[tool]
    async fn explode() {
        panic!("boom")
    }

    #[tool]
    async fn delegate(ctx: &Context) -> Result<()> {
        ctx.call("pay", ()).await
    }
}

#[tokio::test]
async fn text_is_cut_at_4096_characters_and_code_gets_the_whole_value() {
    let tools = registry_of(Echo);
    let tea = |count| json!({ "value": "茶".repeat(count) });

    let text = tools.call_text("echo", tea(5000)).await.unwrap();

    let (shown, note) = text.split_once('\n').unwrap();
    assert_eq!(shown, "茶".repeat(4096));
    assert!(note.starts_with("[Cut at 4096 of 5000 characters. For the rest"), "{note}");
    assert_eq!(tools.call("echo", tea(5000)).await.unwrap(), "茶".repeat(5000));
    assert_eq!(tools.call_text("echo", tea(4096)).await.unwrap(), "茶".repeat(4096));
    assert_eq!(tools.call_text("echo", json!({ "value": [1, "a"] })).await.unwrap(), r#"[1,"a"]"#);
}

#[tokio::test(start_paused = true)]
async fn the_most_specific_timeout_applies_and_only_an_effect_is_in_doubt() {
    let (standard, hasty) = (registry_of(Faults), registry_of(Faults).timeout(Duration::from_secs(2)));

    for (tools, name, seconds, in_doubt) in
        [(&standard, "pay", 30, true), (&hasty, "pay", 2, true), (&hasty, "look", 5, false)]
    {
        let start = Instant::now();
        let error = tools.call(name, json!({})).await.unwrap_err();
        assert_eq!((error.kind(), error.is_in_doubt()), (ErrorKind::Timeout, in_doubt));
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
}

#[tokio::test]
async fn a_failure_has_a_kind_and_names_its_tool() {
    let tools = registry_of(Faults);
    let failure = async |name| tools.call(name, json!({})).await.unwrap_err();

    assert_eq!(failure("explode").await.kind(), ErrorKind::Panic);
    assert_eq!(failure("explode").await.to_string(), "`explode`: panicked: boom");
    assert!(failure("dropped").await.is_in_doubt());
    assert_eq!(failure("delegate").await.kind(), ErrorKind::Config);
    assert_eq!(failure("lock").await.kind(), ErrorKind::UnknownRecipient);
    assert_eq!(failure("lock").await.message(), "there is no tool `lock`; the nearest name is `look`");
}

#[test]
fn a_duplicate_name_is_refused_and_nothing_is_added() {
    #[tool]
    async fn pay() {}
    let mut tools = registry_of(Pay);

    let error = tools.register(Faults).unwrap_err();

    assert_eq!(error.message(), "cannot register `pay`: the name is registered twice");
    assert_eq!(tools.cards().len(), 1);
}

#[test]
fn a_registry_registers_as_a_whole() {
    let mut tools = registry_of(Echo);

    tools.register(registry_of(Faults)).unwrap();

    let names: Vec<_> = tools.cards().map(|card| card.name.as_str()).collect();
    assert_eq!(names, ["delegate", "dropped", "echo", "explode", "look", "pay"]);
}

#[test]
fn schemas_come_in_the_openai_format() {
    let tools = registry_of(Echo);

    let parameters = &tools.card("echo").unwrap().input_schema;
    let function = json!({ "name": "echo", "description": "Gives its value back.", "parameters": parameters });
    assert_eq!(tools.openai_tools(), [json!({ "type": "function", "function": function })]);
}

#[tokio::test]
async fn function_names_fit_the_openai_format_and_map_back() {
    struct Files;

    #[tools]
    impl Files {
        #[tool(name = "files.read")]
        async fn dotted() -> u8 {
            0
        }

        #[tool]
        async fn files_read() -> u8 {
            1
        }

        #[tool(name = "long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_")]
        async fn long() -> u8 {
            2
        }
    }
    let tools: ToolRegistry = registry_of(Files);

    let mut outputs = Vec::new();
    for tool in tools.openai_tools() {
        let name = tool["function"]["name"].as_str().unwrap();
        assert!(name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{name}");
        outputs.push(tools.call(name, json!({})).await.unwrap());
    }
    assert_eq!(outputs, [0, 1, 2]);
}
