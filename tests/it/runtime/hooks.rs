//! The user's own code on the Router's path.

use std::sync::{Arc, Mutex};

use hermes::Hook;

use super::support::*;

/// Notes each envelope that it sees.
struct Spy(&'static str, Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Hook for Spy {
    async fn request(&self, request: &mut MessageEnvelope) -> Result<()> {
        self.1.lock().unwrap().push(format!("{} > {}", self.0, request.recipient));
        Ok(())
    }

    async fn reply(&self, request: &MessageEnvelope, _: &mut MessageEnvelope) -> Result<()> {
        self.1.lock().unwrap().push(format!("{} < {}", self.0, request.recipient));
        Ok(())
    }
}

/// Takes its time over each reply, and makes it a success with this content.
struct Replace(Value, std::time::Duration);

#[async_trait]
impl Hook for Replace {
    async fn reply(&self, _: &MessageEnvelope, reply: &mut MessageEnvelope) -> Result<()> {
        sleep(self.1).await;
        (reply.content, reply.error) = (self.0.clone().into(), None);
        Ok(())
    }
}

/// A runtime in which `shop` calls `pay`, and `change` is a hook on that call.
fn hooked(pay: &ScriptedTool, change: fn(&mut MessageEnvelope) -> Result<()>) -> RuntimeBuilder {
    let hook = move |request: &mut MessageEnvelope| if request.recipient == "pay" { change(request) } else { Ok(()) };
    Runtime::builder().tool(pay.clone()).agent(relay("shop", ["pay"])).hook(hook)
}

#[tokio::test(start_paused = true)]
async fn requests_pass_hooks_in_order_and_replies_in_reverse_once_for_all_attempts() {
    let seen = Arc::new(Mutex::default());
    let front = code("front", async |_, ctx| {
        ctx.call::<(), _>("leaf", ()).await?;
        if ctx.attempt() == 1 { Err(plain("again")) } else { Ok(Value::Null) }
    });
    let builder = Runtime::builder().agent(front).agent(ScriptedAgent::new("leaf"));
    let runtime = builder.hook(Spy("a", seen.clone())).hook(Spy("b", seen.clone())).in_memory().unwrap();
    runtime.run_once("front", ()).await.unwrap();
    assert_eq!(
        *seen.lock().unwrap(),
        ["a > front", "b > front", "a > leaf", "b > leaf", "b < leaf", "a < leaf", "b < front", "a < front"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_journal_holds_what_a_hook_let_through_and_a_replay_still_finds_it() {
    for backend in durable_backends() {
        let pay = ScriptedTool::new("pay");
        let builder = || {
            hooked(&pay, |request| {
                request.content = json!({ "card": "****" }).into();
                Ok(())
            })
        };
        start_and_crash(builder(), backend.faulty().await.fail_after_commit_of("pay"), "shop").await;
        let runtime = backend.open(builder()).await;
        assert_eq!(runtime.wait("run").await.unwrap().content["card"], "****");
        assert_eq!(runtime.trace("run").await.unwrap().calls()[1].input["card"], "****");
        assert_eq!(pay.calls(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_or_a_panic_in_a_hook_fails_the_call_unretried() {
    let pay = ScriptedTool::new("pay");
    let refusing = hooked(&pay, |_| Err(plain("not today"))).in_memory().unwrap();
    assert_error(refusing.run_once("shop", json!({})).id("run").await, ErrorKind::Refused, &["not today"]);
    refusing.trace("run").await.unwrap().assert_attempts("shop", 1).assert_call_status("pay", Status::Failed);
    let panicking = hooked(&pay, |_| panic!("snap")).in_memory().unwrap();
    assert_error(panicking.run_once("shop", json!({})).await, ErrorKind::Panic, &["snap"]);
    assert_eq!(pay.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_hook_may_redirect_a_call_but_only_where_its_sender_may_go() {
    let (pay, sandbox) = (ScriptedTool::new("pay"), ScriptedTool::new("sandbox"));
    let builder = hooked(&pay, |request| {
        request.recipient = "sandbox".into();
        Ok(())
    });
    let strict = relay("strict", ["pay"]).with(|_| AgentCard::new("strict").tool("pay"));
    let runtime = builder.tool(sandbox.clone()).agent(strict).in_memory().unwrap();
    runtime.run_once("shop", json!({})).await.unwrap();
    assert_error(runtime.run_once("strict", json!({})).await, ErrorKind::Refused, &["sandbox"]);
    assert_eq!((pay.calls(), sandbox.calls()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_hook_may_set_a_timeout_but_not_a_sender() {
    let pay = ScriptedTool::new("pay").hang();
    let hasty = hooked(&pay, |request| {
        request.metadata.insert("timeout", "2s");
        Ok(())
    });
    assert_error(hasty.in_memory().unwrap().run_once("shop", json!({})).await, ErrorKind::Timeout, &["2s"]);
    let forging = hooked(&pay, |request| {
        request.sender = "admin".into();
        Ok(())
    });
    assert_error(forging.in_memory().unwrap().run_once("shop", json!({})).await, ErrorKind::Refused, &["sender"]);
}

#[tokio::test(start_paused = true)]
async fn a_hook_may_change_a_reply_or_mend_a_failure() {
    let desk = ScriptedAgent::new("desk").reply(json!("secret")).fail(Error::permanent("no"));
    let runtime = Runtime::builder().agent(desk).hook(Replace(json!("safe"), secs(0))).in_memory().unwrap();
    for id in ["succeeds", "fails"] {
        assert_eq!(runtime.run_once("desk", ()).id(id).await.unwrap().content, "safe");
        assert_eq!(runtime.trace(id).await.unwrap().calls()[0].output, Some(json!("safe").into()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_hangs_does_not_hold_up_a_shutdown() {
    let builder = Runtime::builder().agent(ScriptedAgent::new("echo")).hook(Replace(Value::Null, secs(86_400)));
    let runtime = builder.in_memory().unwrap();
    runtime.start("echo", ()).await.unwrap();
    timeout(secs(60), runtime.shutdown()).await.unwrap().unwrap();
}
