//! Short ways to set up what most tests of flows need.

use std::time::Duration;

use hermes::RuntimeBuilder;
use hermes::prelude::*;
use hermes::testing::ScriptedAgent;

pub const SECOND: Duration = Duration::from_secs(1);

/// A runtime that never retries, with `echo`, `broken` and `agents`.
pub fn builder(agents: &[&ScriptedAgent]) -> RuntimeBuilder {
    let broken = ScriptedAgent::new("broken").fail(Error::permanent("out of tea"));
    let builder = Runtime::builder().retry(RetryPolicy::none()).agent(ScriptedAgent::new("echo")).agent(broken);
    agents.iter().fold(builder, |builder, &agent| builder.agent(agent.clone()))
}

pub async fn run(flow: Flow, agents: &[&ScriptedAgent], input: Value) -> Result<Value> {
    let name = flow.name().to_owned();
    let runtime = builder(agents).flow(flow).in_memory()?;
    Ok(runtime.run_once(name, input).await?.content.into_value())
}

/// The flow `f`, from steps in YAML's one-line style.
pub fn yaml(steps: &[&str]) -> Flow {
    let steps: String = steps.iter().map(|step| format!("    - {{ {step} }}\n")).collect();
    Flow::from_yaml(&format!("flow:\n  id: f\n  steps:\n{steps}")).unwrap()
}

pub fn inputs(agent: &ScriptedAgent) -> Vec<Value> {
    agent.requests().into_iter().map(|request| request.content.into_value()).collect()
}

/// The state in which each step of the run's own flow ended.
pub async fn statuses(runtime: &Runtime, id: &str) -> Vec<(String, Status)> {
    let trace = runtime.trace(id).await.unwrap();
    let steps =
        trace.calls().iter().filter(|call| call.parent == Some(0) && call.kind != hermes::journal::CallKind::Decision);
    steps.filter_map(|call| Some((call.place.as_ref()?.to_string(), call.status))).collect()
}

#[track_caller]
pub fn assert_says(error: impl ToString, expected: &str) {
    let text = error.to_string();
    assert!(text.contains(expected), "`{expected}` is not in:\n{text}");
}
