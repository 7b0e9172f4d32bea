use hermes::prelude::*;
use hermes::testing::{ScriptedTool, TraceAssertions};
use hermes::{RuntimeBuilder, WaitReason};

/// Calls the tools that it is given the names of, in order.
struct Clerk;

#[agent(tools("page", "clock", "mail"))]
impl Clerk {
    async fn process(&self, tools: Vec<String>, ctx: &Context) -> Result<()> {
        for tool in tools {
            let () = ctx.call(&tool, json!({})).await?;
        }
        Ok(())
    }
}

fn office(mail: &ScriptedTool) -> RuntimeBuilder {
    let builder = Runtime::builder().agent(Clerk).tool(mail.clone());
    let builder = builder.tool(ScriptedTool::new("page").idempotent()).tool(ScriptedTool::new("clock").idempotent());
    builder.policy("clerk", Policy::new().cautious()).policy("clock", Policy::new().trusted())
}

#[tokio::test(start_paused = true)]
async fn an_effect_after_untrusted_content_needs_approval() {
    let mail = ScriptedTool::new("mail");
    let runtime = office(&mail).in_memory().unwrap();

    let error = runtime.run_once("clerk", ["page", "page", "mail"]).id("run").await.unwrap_err();

    assert_eq!((error.kind(), mail.calls()), (ErrorKind::Waiting, 0));
    let waits = runtime.approvals().await.unwrap();
    assert!(
        matches!(&waits[..], [wait] if matches!(&wait.reason, WaitReason::Approval { label, .. } if label == "mail"))
    );
    runtime.approve("run").await.unwrap();
    runtime.wait("run").await.unwrap();
    runtime.trace("run").await.unwrap().assert_called("page", 2).assert_attempts("mail", 1);
}

#[tokio::test(start_paused = true)]
async fn an_effect_before_untrusted_content_or_after_trusted_needs_none() {
    let mail = ScriptedTool::new("mail");
    let runtime = office(&mail).in_memory().unwrap();

    runtime.run_once("clerk", ["clock", "mail", "page"]).await.unwrap();

    assert_eq!(mail.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn input_that_is_marked_or_sent_from_outside_is_untrusted() {
    let mail = ScriptedTool::new("mail");
    let runtime = office(&mail).in_memory().unwrap();
    let mut envelope = MessageEnvelope::new("clerk", json!(["mail"]));
    envelope.sender = "stranger".into();

    let marked = runtime.run_once("clerk", ["mail"]).metadata("untrusted", true).await.unwrap_err();
    let sent = tokio::time::timeout(std::time::Duration::from_secs(5), runtime.send(envelope)).await;

    assert_eq!(marked.kind(), ErrorKind::Waiting);
    assert!(!matches!(sent, Ok(Ok(_))));
    assert_eq!((runtime.approvals().await.unwrap().len(), mail.calls()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn what_an_earlier_step_read_counts_too() {
    let mail = ScriptedTool::new("mail");
    let step = hermes::flow::Step::new("write", "clerk").input(["mail"]);
    let runtime = office(&mail).flow(Flow::new("digest").then("page").then(step)).in_memory().unwrap();

    let error = runtime.run_once("digest", json!({})).await.unwrap_err();

    assert_eq!((error.kind(), mail.calls()), (ErrorKind::Waiting, 0));
}
