//! A small application to replay: an agent looks up a price, asks a model, and pays.

use hermes::testing::ScriptedModel;
use hermes::{Difference, DifferenceKind, Replayed};

use crate::runtime::support::*;

pub struct Shop {
    pub price: ScriptedTool,
    pub pay: ScriptedTool,
    pub model: ScriptedModel,
}

impl Shop {
    pub fn new() -> Self {
        Self {
            price: ScriptedTool::new("price").idempotent().reply(json!(10)).reply(json!(99)),
            pay: ScriptedTool::new("pay").reply(json!("paid")).reply(json!("paid again")),
            model: ScriptedModel::new().usage(100, 10).reply("Thank you").reply("Other words"),
        }
    }

    pub fn with(&self, buyer: Code) -> RuntimeBuilder {
        let builder = Runtime::builder().retry(RetryPolicy::none()).agent(buyer);
        builder.tool(self.price.clone()).tool(self.pay.clone()).model("default", self.model.clone())
    }

    pub fn calls(&self) -> [usize; 3] {
        [self.price.calls(), self.model.calls(), self.pay.calls()]
    }
}

/// Pays the price and `fee`.
pub fn buyer(fee: u64) -> Code {
    code("buyer", move |item, ctx| async move {
        let price: u64 = ctx.call("price", &item).await?;
        let reference = ctx.record("reference", async { Id::generate() }).await?;
        let note: String = ctx.model("default").prompt(format!("Thank them for {item}")).await?;
        let receipt: Value = ctx.call("pay", json!({ "lines": [{ "amount": price + fee }], "for": reference })).await?;
        Ok(json!({ "note": note, "receipt": receipt }))
    })
}

/// Runs `to` as the run `run`, however that ends.
pub async fn run(runtime: &Runtime, to: &str) {
    _ = runtime.run_once(to, json!({ "item": "茶" })).id("run").await;
}

#[track_caller]
pub fn assert_differs(replayed: &Replayed, expected: (&str, DifferenceKind, &str), sides: [Option<Value>; 2]) {
    let Some(Difference { call, kind, path, recorded, replayed: now, .. }) = replayed.difference.clone() else {
        panic!("{replayed}");
    };
    assert_eq!((call.as_str(), kind, path.as_str()), expected, "{replayed}");
    assert_eq!([recorded, now].map(|side| side.map(Content::into_value)), sides);
}
