//! Agents that are described at run time.

use super::support::*;

#[tokio::test(start_paused = true)]
async fn a_spec_is_read_from_data() {
    let schema = json!({ "type": "object", "required": ["price"] });
    let entry = json!({
        "role_description": "You compare prices.", "model": "default", "tools": ["lo*"], "max_steps": 6,
        "temperature": 0, "input_schema": schema, "output_schema": schema, "budget": { "tokens": 9000 },
        "timeout": "20s", "max_output_tokens": 50,
    });
    let spec = serde_json::from_value::<AgentSpec>(entry).unwrap().name("helper");
    assert_eq!(spec.card().policy, Policy::new().timeout(secs(20)).budget(Budget::tokens(9000)));

    let model = ScriptedModel::new().reply(json!({})).reply(json!({ "price": 3 }));
    let runtime = with(&model).agent(spec).tool(look()).in_memory().unwrap();
    assert_error(runtime.run_once("helper", json!({})).await, ErrorKind::BadInput, &["price"]);
    assert_eq!(runtime.run_once("helper", json!({ "price": 4 })).await.unwrap().content["price"], 3);
    let request = &model.requests()[0];
    assert_eq!((request.temperature, request.max_output_tokens, request.tools.len()), (Some(0.0), Some(50), 1));
}

#[test]
fn an_unknown_key_is_refused() {
    let error = serde_json::from_value::<AgentSpec>(json!({ "max_step": 6 })).unwrap_err();
    assert!(error.to_string().contains("unknown field `max_step`"), "{error}");
}

#[tokio::test]
async fn mistakes_are_found_when_the_runtime_is_built() {
    let mistakes = [
        (helper().model("defualt"), "default"),
        (helper().tool("lok"), "`look`"),
        (helper().handoff("look"), "not an agent"),
        (helper().handoff("helper"), "itself"),
        (helper().max_steps(0), "max_steps"),
        (helper().temperature(f64::NAN), "temperature"),
        (helper().context_window(2_000).max_output_tokens(2_000), "context_window"),
        (helper().output_schema(json!({ "type": "txet" })), "output_schema"),
    ];
    for (spec, part) in mistakes {
        assert_error(with(&ScriptedModel::new()).agent(spec).tool(look()).in_memory(), ErrorKind::Config, &[part]);
    }
    let clash = with(&ScriptedModel::new()).agent(helper()).tool(ScriptedTool::new("read_result"));
    assert_error(clash.in_memory(), ErrorKind::Config, &["read_result"]);
}
