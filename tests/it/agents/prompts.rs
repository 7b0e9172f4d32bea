//! Questions to a model from an agent in code.

use hermes::chat::Image;

use super::support::*;

#[message]
struct Mood {
    happy: bool,
}

fn judge() -> Code {
    code("helper", |_, ctx| async move {
        let mood: Mood = ctx.model("default").prompt("Tea!").instructions("Judge the mood.").await?;
        Ok(mood.happy.into())
    })
}

#[tokio::test(start_paused = true)]
async fn a_prompt_gives_text_and_takes_options() {
    let model = ScriptedModel::new().fail(Error::transient("busy"));
    let helper = code("helper", |_, ctx| async move {
        let prompt = ctx.model("default").prompt("What is it?").image(Image::url("data:image/png;base64,AA=="));
        Ok(Value::String(prompt.temperature(1.0).max_output_tokens(9).retry(RetryPolicy::retries(1)).await?))
    });
    assert_error(run(with(&model).agent(helper.clone())).await, ErrorKind::Transient, &["busy"]);
    let request = &model.requests()[0];
    assert_eq!((model.calls(), request.temperature, request.max_output_tokens), (2, Some(1.0), Some(9)));
    assert!(matches!(request.messages[0].turn(), Turn::User { images, .. } if images.len() == 1));

    assert_eq!(run(with(&ScriptedModel::new().reply("{1")).agent(helper)).await.unwrap().content, "{1");
}

#[tokio::test(start_paused = true)]
async fn a_typed_answer_is_corrected() {
    let model = ScriptedModel::new().reply(json!({ "happy": "yes" })).reply(json!({ "happy": true }));
    assert_eq!(run(with(&model).agent(judge())).await.unwrap().content, true);
    assert_eq!(model.requests()[0].output_schema.as_ref().unwrap()["required"], json!(["happy"]));
    assert_eq!(last_texts(&model)[..2], ["Judge the mood.", "Tea!"]);
    assert!(told(&model, 1).contains("happy"));
}

#[tokio::test(start_paused = true)]
async fn a_prompt_gives_up_after_two_corrections_and_never_gives_a_cut_answer() {
    let model = ScriptedModel::new().reply("maybe");
    assert_error(run(with(&model).agent(judge())).await, ErrorKind::Permanent, &["not JSON"]);
    assert_eq!(model.calls(), 3);

    let cut = ScriptedModel::new().respond(says("It is").unwrap().finish_reason(FinishReason::Length));
    assert_error(run(with(&cut).agent(asker("helper"))).await, ErrorKind::Limit, &["max_output_tokens"]);
}
