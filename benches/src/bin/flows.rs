//! Flows: YAML beside code, and how cost grows with items, steps and calls.

use std::time::Duration;

use hermes::flow::Step;
use hermes::prelude::*;
use hermes::testing::ScriptedAgent;
use hermes_benches::{compare, payload, rate, seconds};

struct Bump;

#[agent]
impl Bump {
    async fn process(&self, mut payload: Value) -> Value {
        payload["n"] = json!(payload["n"].as_u64().unwrap_or_default() + 1);
        payload
    }
}

/// A chain in which each step has a condition on the one before, and takes two of its fields.
fn chain_in_yaml(steps: usize) -> String {
    let step = |at: usize| {
        let before = format!("s{}.output", at - 1);
        let inputs = format!("{{ n: '{{{{ {before}.n }}}}', text: '{{{{ {before}.text }}}}' }}");
        format!("    - {{ id: s{at}, agent: bump, when: {before}.n > 0, inputs: {inputs} }}\n")
    };
    format!(
        "flow:\n  id: chain\n  steps:\n    - {{ id: s0, agent: bump }}\n{}",
        (1..steps).map(step).collect::<String>()
    )
}

fn chain_in_code(steps: usize) -> Flow {
    (1..steps).fold(Flow::new("chain").then(Step::new("s0", "bump")), |flow, at| {
        let before = format!("s{}.output", at - 1);
        let step = Step::new(format!("s{at}"), "bump").when(format!("{before}.n").as_str(), |n: u64| n > 0);
        flow.then(step.input_with(before.as_str(), |output: Value| output))
    })
}

fn runtime(flow: Flow) -> Runtime {
    Runtime::builder().agent(Bump).flow(flow).keep_finished(0).in_memory().unwrap()
}

async fn micros_per_run(runtime: Runtime) -> f64 {
    let run = move || {
        let reply = runtime.run_once("chain", payload());
        async move { assert_eq!(reply.await.unwrap().content["n"], 10) }
    };
    1e6 / rate(1, run).await
}

async fn for_each_millis(items: usize) -> f64 {
    let runtime = runtime(Flow::new("each").then(Step::new("each", "bump").for_each("input")));
    let input = json!(vec![json!({ "n": 0 }); items]);
    let run = async || assert_eq!(runtime.run_once("each", &input).await.unwrap().content[items - 1]["n"], 1);
    1e3 * seconds(5, run).await
}

async fn check_millis(steps: usize) -> f64 {
    let text = chain_in_yaml(steps);
    1e3 * seconds(5, async || drop(runtime(Flow::from_yaml(&text).unwrap()))).await
}

async fn parallel_seconds() -> f64 {
    let branches = (0..5).map(|at| Step::new(format!("b{at}"), "slow"));
    let builder = Runtime::builder().agent(ScriptedAgent::new("slow").takes(Duration::from_secs(1)));
    let flow = Flow::new("wide").parallel(branches).then("join");
    let runtime = builder.agent(ScriptedAgent::new("join")).flow(flow).in_memory().unwrap();
    seconds(3, async || drop(runtime.run_once("wide", ()).await.unwrap())).await
}

#[tokio::main]
async fn main() {
    let yaml = micros_per_run(runtime(Flow::from_yaml(&chain_in_yaml(10)).unwrap())).await;
    compare("10 steps in YAML", "µs", yaml, "in code", micros_per_run(runtime(chain_in_code(10))).await);
    compare("for_each over 100,000", "ms", for_each_millis(100_000).await, "10,000", for_each_millis(10_000).await);
    compare("read and check 5,000 steps", "ms", check_millis(5_000).await, "500", check_millis(500).await);
    compare("five steps of a second, and a join", "s", parallel_seconds().await, "one step", 1.0);
}
