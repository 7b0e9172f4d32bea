use hermes::prelude::*;
use hermes::testing::ScriptedTool;

#[tool(approve)]
async fn pay(cents: u64) -> u64 {
    cents
}

struct Buyer;

#[agent(tools(Pay, "quote"))]
impl Buyer {
    async fn process(&self, ctx: &Context) -> Result<()> {
        let () = ctx.call("quote", json!({ "item": "tea" })).await?;
        ctx.call(Pay, PayArgs { cents: 900 }).await?;
        ctx.call("wipe", json!({})).await
    }
}

#[tokio::test(start_paused = true)]
async fn the_audit_says_who_called_what_what_was_refused_and_who_approved() {
    let builder = Runtime::builder().agent(Buyer).tool(ScriptedTool::new("quote")).tool(ScriptedTool::new("wipe"));
    let runtime = builder.in_memory().unwrap();
    runtime.run_once("buyer", ()).id("7").tenant("acme").await.unwrap_err();
    runtime.approve("acme/7").by("finance").content(json!({ "cents": 500 })).await.unwrap();
    runtime.wait("acme/7").await.unwrap_err();

    let audit = runtime.trace("acme/7").await.unwrap().audit();

    let rows: Vec<_> = audit.iter().map(|entry| (entry.recipient.as_str(), entry.status, entry.refused)).collect();
    assert_eq!(
        rows,
        [("quote", Status::Success, false), ("pay", Status::Success, false), ("wipe", Status::Failed, true)]
    );
    assert!(audit.iter().all(|entry| entry.caller.starts_with("buyer") && entry.tenant.as_deref() == Some("acme")));
    assert_eq!(audit[0].input, json!({ "item": "tea" }));
    let line = audit[1].to_string();
    assert!(
        line.contains(r#"pay {"cents":900}; approved by finance"#) && line.ends_with(r#"edited to {"cents":500}"#),
        "{line}"
    );
}
