//! The loop: tools, corrections and endings.

use super::support::*;

#[message]
struct Verdict {
    #[schemars(range(max = 10))]
    score: u32,
}

/// Doubles a number.
#[tool]
async fn double(n: u32) -> u32 {
    2 * n
}

#[tokio::test(start_paused = true)]
async fn an_agent_calls_tools_until_it_can_answer() {
    let model = ScriptedModel::new().call("double", json!({ "n": 21 })).reply("It is 42.");
    let reply = run(with(&model).agent(helper()).tool(Double)).await.unwrap();

    assert_eq!(reply.content, "It is 42.");
    assert_eq!(reply.metadata.get("cut_short"), None);
    assert_eq!(last_texts(&model), ["You help.", "go", "", "42"]);
    let first = &model.requests()[0];
    assert_eq!((first.temperature, first.tools.len()), (Some(0.2), 1));
    assert_eq!((&*first.tools[0].name, &*first.tools[0].description), ("double", "Doubles a number."));
}

#[tokio::test(start_paused = true)]
async fn the_calls_of_one_step_run_in_parallel_and_keep_their_order() {
    let model = ScriptedModel::new().call_all([("slow", json!({})), ("look", json!({ "n": 1 }))]).reply("done");
    let slow = ScriptedTool::new("slow").takes(secs(9)).reply(json!("late"));
    let began = Instant::now();
    run(with(&model).agent(helper()).tool(slow).tool(look().takes(secs(5)))).await.unwrap();

    assert_took(began, 9);
    assert_eq!(last_texts(&model)[3..], ["late", r#"{"n":1}"#]);
}

#[tokio::test(start_paused = true)]
async fn errors_timeouts_and_bad_calls_go_back_to_the_model() {
    let attempts =
        [("broken", json!({})), ("stuck", json!({})), ("double", json!({ "n": "x" })), ("doubel", json!({}))];
    let model = ScriptedModel::new().call_all(attempts).reply("sorry");
    let broken = ScriptedTool::new("broken").fail(Error::permanent("no such file"));
    let stuck = ScriptedTool::new("stuck").idempotent().hang();
    run(with(&model).agent(helper()).tool(broken).tool(stuck).tool(Double)).await.unwrap();

    let request = model.requests().pop().unwrap();
    assert_valid(&request.messages);
    for (message, part) in request.messages[3..].iter().zip(["no such file", "30s", "`n`", "nearest is `double`"]) {
        assert!(
            matches!(message.turn(), Turn::Tool { is_error: true, text, .. } if text.contains(part)),
            "{message:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_reaches_nothing_that_it_was_not_offered() {
    let model = ScriptedModel::new().call_all([("admin", json!({})), ("look", json!({}))]).reply("no");
    let (admin, look) = (ScriptedAgent::new("admin"), look());
    let helper = AgentSpec::new("helper").tool(Double);
    run(with(&model).agent(helper).agent(admin.clone()).tool(look.clone()).tool(Double)).await.unwrap();

    assert_eq!((admin.calls(), look.calls()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_cut_or_malformed_call_is_not_run() {
    let cut = calls("look", json!({ "text": "ab" })).unwrap().finish_reason(FinishReason::Length);
    let malformed = ChatResponse::new(Message::calling([ToolCall::parse("x", "look", "{\"text\":\"ab")]));
    let (model, look) = (ScriptedModel::new().respond(cut).respond(malformed).reply("done"), look());
    run(with(&model).agent(helper()).tool(look.clone())).await.unwrap();

    assert_eq!(look.calls(), 0);
    assert!(told(&model, 1).contains("cut off") && told(&model, 2).contains("one JSON object"));
    assert_valid(&model.requests()[2].messages);
}

#[tokio::test(start_paused = true)]
async fn a_call_in_doubt_is_refused_when_the_model_asks_again() {
    let pay = ScriptedTool::new("pay").fail(connection_lost()).reply(json!("paid"));
    let order = |n| json!({ "order": n });
    let model = ScriptedModel::new().call("pay", order(1)).call("pay", order(1)).call("pay", order(2)).reply("done");
    run(with(&model).agent(helper()).tool(pay.clone())).await.unwrap();

    assert!(told(&model, 1).contains("may have taken effect") && told(&model, 2).starts_with("Refused"));
    assert_eq!((pay.calls(), &*told(&model, 3)), (2, "paid"));
}

#[tokio::test(start_paused = true)]
async fn the_model_learns_why_a_person_refused_but_not_why_a_hook_did() {
    #[tool(approve)]
    async fn refund() {}

    let guard = |request: &mut MessageEnvelope| match request.recipient.as_str() {
        "look" => Err(Error::new(ErrorKind::Refused, "rule 17")),
        _ => Ok(()),
    };
    let model = ScriptedModel::new().call("look", json!({})).call("refund", json!({})).reply("done");
    let runtime = with(&model).agent(helper()).tool(Refund).tool(look()).hook(guard).in_memory().unwrap();
    assert_error(runtime.run_once("helper", "go").id("run").await, ErrorKind::Waiting, &[]);
    runtime.reject("run", "too much").await.unwrap();
    runtime.wait("run").await.unwrap();

    assert_eq!((model.calls(), &*told(&model, 1)), (3, "The call was refused."));
    assert!(told(&model, 2).contains("A person refused") && told(&model, 2).contains("too much"));
}

#[tokio::test(start_paused = true)]
async fn output_that_misses_its_schema_is_corrected() {
    let model = ScriptedModel::new().reply("good").reply(json!({ "score": "x" })).reply(json!({ "score": 11 }));
    let model = model.reply("").reply("```json\n{\"score\": 7}\n```");
    let reply = run(with(&model).agent(helper().output::<Verdict>())).await.unwrap();

    assert_eq!(reply.content, json!({ "score": 7 }));
    assert!(model.requests()[0].output_schema.is_some());
    for (index, part) in ["not JSON", "score", "maximum", "empty"].into_iter().enumerate() {
        assert!(told(&model, index + 1).contains(part), "{}", told(&model, index + 1));
    }
}

#[tokio::test(start_paused = true)]
async fn output_that_never_fits_fails_after_max_steps() {
    let model = ScriptedModel::new().reply("good");
    assert_error(
        run(with(&model).agent(helper().output::<Verdict>().max_steps(3))).await,
        ErrorKind::Permanent,
        &["JSON"],
    );
    assert_eq!(model.calls(), 3);
}

#[tokio::test(start_paused = true)]
async fn the_last_step_has_no_tools_and_the_reply_says_so() {
    let model = restless(usize::MAX);
    let reply = run(with(&model).agent(helper()).tool(look())).await.unwrap();

    assert_eq!((&reply.content, &reply.metadata["cut_short"]), (&json!("done").into(), &json!("max_steps")));
    let last: Vec<_> = model.requests().iter().map(|request| request.tool_choice == ToolChoice::None).collect();
    assert_eq!(last, [false, false, false, false, false, false, false, true]);
}

#[tokio::test(start_paused = true)]
async fn calls_on_the_last_step_are_not_run() {
    let (model, look) = (ScriptedModel::new().call("look", json!({})), look());
    assert_error(
        run(with(&model).agent(helper().max_steps(2)).tool(look.clone())).await,
        ErrorKind::Permanent,
        &["max_steps"],
    );
    assert_eq!((model.calls(), look.calls()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_model_that_repeats_a_call_is_stopped_unless_the_result_changes() {
    let stubborn = || {
        ScriptedModel::new().respond_with(|request| match request.tool_choice {
            ToolChoice::None => says("stuck"),
            _ => calls("look", json!({})),
        })
    };
    let (same, count) = (look(), Counter::default());
    let reply = run(with(&stubborn()).agent(helper()).tool(same.clone())).await.unwrap();
    assert_eq!((same.calls(), &reply.metadata["cut_short"]), (3, &json!("repetition")));

    let changing = look().reply_with(move |_| Ok(json!(count.next())));
    let reply = run(with(&stubborn()).agent(helper()).tool(changing.clone())).await.unwrap();
    assert_eq!((changing.calls(), &reply.metadata["cut_short"]), (7, &json!("max_steps")));
}

#[tokio::test(start_paused = true)]
async fn a_cut_answer_is_marked_and_a_refusal_is_an_error() {
    let ending = |reason| ScriptedModel::new().respond(says("I can").unwrap().finish_reason(reason));
    let reply = run(with(&ending(FinishReason::Length)).agent(helper())).await.unwrap();
    assert_eq!(reply.metadata["cut_short"], "max_output_tokens");
    assert_error(run(with(&ending(FinishReason::Refusal)).agent(helper())).await, ErrorKind::Permanent, &["declined"]);
}

#[tokio::test(start_paused = true)]
async fn agents_and_flows_serve_as_tools() {
    let both = [("poet", json!({ "input": "tea" })), ("twice", json!({ "n": 2 })), ("poet", json!({}))];
    let (model, small) = (ScriptedModel::new().call_all(both).reply("done"), ScriptedModel::new().reply("An ode."));
    let poet =
        AgentSpec::new("poet").model("small").role_description("You write verse.\n\nNever rhyme.").input::<String>();
    let builder = with(&model).model("small", small.clone()).agent(poet).tool(Double);
    let helper = AgentSpec::new("helper").tools(["poet", "twice"]);
    run(builder.flow(Flow::new("twice").then(Double)).agent(helper)).await.unwrap();

    assert_eq!(last_texts(&model)[2..], ["An ode.", "4", "The argument `input` is missing."]);
    assert_eq!(told(&small, 0), "tea");
    let offer = &model.requests()[0].tools[0];
    assert_eq!(offer.description, "You write verse.");
    assert_eq!(offer.input_schema["properties"]["input"], json!({ "type": "string" }));
}

#[tokio::test(start_paused = true)]
async fn a_recursive_input_still_refers_to_itself_when_it_is_wrapped() {
    let tree = json!({ "type": "array", "items": { "$ref": "#" } });
    let model = ScriptedModel::new();
    let agents = with(&model).agent(AgentSpec::new("pruner").input_schema(tree));
    run(agents.agent(AgentSpec::new("helper").tool("pruner"))).await.unwrap();

    assert_eq!(model.requests()[0].tools[0].input_schema["properties"]["input"]["items"]["$ref"], "#/properties/input");
}
