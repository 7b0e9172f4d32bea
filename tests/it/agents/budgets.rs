//! Budgets and usage.

use hermes::Price;

use super::support::*;

/// An agent whose one request reserves about 400 tokens.
fn spender(name: &str) -> AgentSpec {
    AgentSpec::new(name).max_output_tokens(385)
}

fn costs_400() -> ScriptedModel {
    ScriptedModel::new().usage(15, 385).takes(secs(1))
}

#[tokio::test(start_paused = true)]
async fn nested_agents_never_pass_the_runs_budget_and_a_resume_can_raise_it() {
    let model = costs_400();
    let builder = with(&model).agent(relay("outer", ["one", "inner"])).agent(relay("inner", ["one", "two"]));
    let runtime = builder.agent(spender("one")).agent(spender("two")).in_memory().unwrap();
    assert_error(
        runtime.run_once("outer", "go").id("run").budget(Budget::tokens(1_000)).await,
        ErrorKind::Budget,
        &["1000"],
    );
    assert_eq!((model.calls(), runtime.trace("run").await.unwrap().usage().total_tokens()), (2, 800));

    let reply = runtime.resume("run").budget(Budget::tokens(1_300)).await.unwrap();
    assert_eq!((model.calls(), reply.usage().total_tokens()), (3, 1_200));
}

#[tokio::test(start_paused = true)]
async fn parallel_calls_cannot_overspend() {
    let fan = code("helper", |_, ctx| async move {
        let results = ctx.call_each::<(), _, _>("one", 0..5).await;
        Ok(results.iter().filter(|result| result.is_ok()).count().into())
    });
    let model = costs_400();
    let reply = run(with(&model).agent(fan).agent(spender("one")).budget(Budget::tokens(1_000))).await.unwrap();
    assert_eq!((reply.content.as_u64(), model.calls(), reply.usage().total_tokens()), (Some(2), 2, 800));
}

#[tokio::test(start_paused = true)]
async fn near_its_budgets_end_an_agent_answers_with_what_it_has() {
    for tokens in [400, 1_000, 3_000, 9_000] {
        let model = restless(usize::MAX);
        let tool = look().reply(json!("leaf ".repeat(300)));
        let reply =
            run(with(&model).agent(helper().max_steps(99).budget(Budget::tokens(tokens))).tool(tool)).await.unwrap();

        assert_eq!((&reply.content, &reply.metadata["cut_short"]), (&json!("done").into(), &json!("budget")));
        assert!(reply.usage().total_tokens() <= tokens);
        assert_eq!(model.requests().pop().unwrap().tool_choice, ToolChoice::None);
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_could_not_afford_its_last_turn_gets_its_tools_back_with_more_budget() {
    let (model, look) = (restless(2), look());
    let runtime = with(&model).agent(helper()).tool(look.clone()).in_memory().unwrap();
    assert_error(runtime.run_once("helper", "go").id("run").budget(Budget::tokens(10)).await, ErrorKind::Budget, &[]);
    assert_eq!(model.calls(), 0);

    let reply = runtime.resume("run").budget(Budget::tokens(50_000)).await.unwrap();
    assert_eq!((look.calls(), reply.metadata.get("cut_short")), (2, None));
}

#[tokio::test(start_paused = true)]
async fn a_budget_in_money_needs_a_price() {
    let builder = || {
        with(&costs_400())
            .agent(relay("helper", ["one", "one", "one"]))
            .agent(spender("one"))
            .budget(Budget::money(1.0))
    };
    assert_error(run(builder()).await, ErrorKind::Config, &["price"]);
    let priced = builder().model_settings("default", ModelSettings::new().price(Price::per_million(1e3, 1e3)));
    assert_error(run(priced).await, ErrorKind::Budget, &["0.800000 of 1"]);
}

#[tokio::test(start_paused = true)]
async fn usage_is_totalled_by_run_agent_and_model() {
    let large = ScriptedModel::new().call("one", json!({ "input": "x" })).reply("done").usage(100, 10);
    let builder =
        with(&large).model("small", costs_400()).agent(helper().tool("one")).agent(spender("one").model("small"));
    let runtime = builder
        .model_settings("default", ModelSettings::new().price(Price::per_million(1e3, 1e4)))
        .in_memory()
        .unwrap();
    let reply = runtime.run_once("helper", "go").await.unwrap();
    let trace = runtime.trace(&reply.request_id).await.unwrap();

    assert_eq!((reply.metadata.input_tokens(), reply.metadata.output_tokens()), (Some(215), Some(405)));
    assert_eq!((reply.usage(), reply.usage().cost), (trace.usage(), 0.4));
    let totals = |spending: std::collections::BTreeMap<&str, hermes::Spending>| {
        spending.iter().map(|(name, spent)| format!("{name} {}", spent.total_tokens())).collect::<Vec<_>>()
    };
    assert_eq!(totals(trace.usage_by_agent()), ["helper 220", "one 400"]);
    assert_eq!(totals(trace.usage_by_model()), ["default 220", "small 400"]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_was_cut_off_costs_its_reservation() {
    let model = ScriptedModel::new().fail(connection_lost()).reply("done").usage(15, 5);
    let reply = run(with(&model).agent(spender("helper"))).await.unwrap();
    assert_eq!(reply.usage().output_tokens, 385 + 5);
}
