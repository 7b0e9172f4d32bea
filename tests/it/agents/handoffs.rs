//! One agent hands a conversation over to another.

use super::support::*;

fn desk(triage: &ScriptedModel, billing: &ScriptedModel) -> RuntimeBuilder {
    let specialist = AgentSpec::new("billing").model("billing").role_description("You bill.").handoff("helper");
    with(triage).model("billing", billing.clone()).agent(helper().handoff("billing")).agent(specialist).tool(look())
}

#[tokio::test(start_paused = true)]
async fn the_specialist_sees_the_turn_so_far_and_answers() {
    for session in [Value::Null, json!("chat")] {
        let triage =
            ScriptedModel::new().call("look", json!({ "n": 1 })).call("transfer_to_billing", json!({ "note": "VIP" }));
        let billing = ScriptedModel::new().reply("Refunded.");
        let runtime = desk(&triage, &billing).in_memory().unwrap();
        let reply = runtime.run_once("helper", "Refund me.").metadata("session", session).await.unwrap();

        assert_eq!((&reply.content, &reply.metadata["handed_to"]), (&json!("Refunded.").into(), &json!("billing")));
        let request = billing.requests().pop().unwrap();
        assert_valid(&request.messages);
        assert_eq!(texts(&request.messages)[..4], ["You bill.", "Refund me.", "", r#"{"n":1}"#]);
        assert_eq!(request.messages[4].tool_calls()[0].arguments["note"], "VIP");
    }
}

#[tokio::test(start_paused = true)]
async fn the_specialist_keeps_later_turns_until_it_hands_back() {
    for backend in durable_backends() {
        let triage = ScriptedModel::new().call("transfer_to_billing", json!({})).reply("Hello again.").reply("Bye.");
        let billing =
            ScriptedModel::new().reply("Which order?").reply("Refunded.").call("transfer_to_helper", json!({}));
        let mut answers = Vec::new();
        for text in ["Refund me.", "Order 7.", "Something else.", "Thanks."] {
            let runtime = backend.open(desk(&triage, &billing)).await;
            answers.push(runtime.run_once("helper", text).session("chat").await.unwrap().content);
            runtime.shutdown().await.unwrap();
        }
        assert_eq!(answers, ["Which order?", "Refunded.", "Hello again.", "Bye."]);
        assert_eq!((triage.calls(), billing.calls()), (3, 3));
        let mut words = last_texts(&triage);
        words.retain(|text| !text.is_empty() && !text.contains("has the conversation"));
        assert_eq!(
            words[1..],
            ["Refund me.", "Which order?", "Order 7.", "Refunded.", "Something else.", "Hello again.", "Thanks."]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_in_code_can_be_the_specialist() {
    let (model, clerk) =
        (ScriptedModel::new().call("transfer_to_clerk", json!({})), ScriptedAgent::new("clerk").reply(json!("Noted.")));
    let runtime = with(&model).agent(helper().handoff("clerk")).agent(clerk.clone()).in_memory().unwrap();
    for text in ["a", "b"] {
        assert_eq!(runtime.run_once("helper", text).session("chat").await.unwrap().content, "Noted.");
    }
    assert_eq!((model.calls(), &clerk.requests()[1].content), (1, &json!("b").into()));
    assert_eq!(texts(&runtime.session("chat").history().await.unwrap())[3..], ["Noted.", "b", "Noted."]);
}

#[tokio::test(start_paused = true)]
async fn a_typed_agent_never_passes_on_an_answer_of_another_type() {
    let model = ScriptedModel::new().call("transfer_to_clerk", json!({}));
    let builder = with(&model).agent(helper().output::<u32>().handoff("clerk")).agent(ScriptedAgent::new("clerk"));
    assert_error(run(builder).await, ErrorKind::Permanent, &["`clerk` does not fit"]);
}
