use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use hermes::prelude::*;

use super::registry_of;

#[tool]
fn count_words(text: String) -> usize {
    text.split_whitespace().count()
}

#[derive(Default)]
struct Billing(AtomicU32);

#[tools]
impl Billing {
    #[tool(approve_when = |refund| refund.amount > 100)]
    async fn refund(&self, amount: u32) -> u32 {
        self.0.fetch_add(amount, SeqCst) + amount
    }
}

struct Clerk;

#[agent(tools(CountWords, Billing::REFUND), retries = 1)]
impl Clerk {
    async fn process(&self, complaint: String, ctx: &Context) -> Result<u32> {
        let words = ctx.call(CountWords, CountWordsArgs { text: complaint }).await?;
        let refunded = ctx.call(Billing::REFUND, RefundArgs { amount: words as u32 }).await?;
        if ctx.attempt() == 1 { Err(Error::transient("interrupted")) } else { Ok(refunded) }
    }
}

struct Intern;

#[agent(tools(CountWords))]
impl Intern {
    #[action]
    async fn count(&self, text: String, ctx: &Context) -> Result<usize> {
        ctx.call("count_words", json!({ "text": text })).await
    }

    #[action]
    async fn refund(&self, ctx: &Context) -> Result<u32> {
        ctx.call(Billing::REFUND, RefundArgs { amount: 1 }).await
    }
}

fn office() -> (Runtime, Arc<Billing>) {
    let billing = Arc::new(Billing::default());
    let runtime = Runtime::builder().agent(Clerk).agent(Intern).tool(registry_of(billing.clone())).in_memory();
    (runtime.unwrap(), billing)
}

#[tokio::test(start_paused = true)]
async fn typed_calls_go_through_the_router_and_a_retry_repeats_no_effect() {
    let (runtime, billing) = office();

    let reply = runtime.run_once(Clerk::PROCESS, "the tea was cold".to_string()).await.unwrap();

    assert_eq!((reply.content, billing.0.load(SeqCst)), (4, 4));
}

#[tokio::test]
async fn agents_share_a_function_tool_and_may_call_only_their_own() {
    let (runtime, _) = office();

    assert_eq!(runtime.run_once("intern.count", "green tea").await.unwrap().content, 2);
    assert_eq!(runtime.run_once(Intern::REFUND, ()).await.unwrap_err().kind(), ErrorKind::Refused);
}

#[tokio::test]
async fn a_tool_waits_for_approval_only_when_its_test_says_so() {
    let (runtime, billing) = office();

    runtime.run_once(Billing::REFUND, RefundArgs { amount: 100 }).await.unwrap();
    let error = runtime.run_once(Billing::REFUND, RefundArgs { amount: 101 }).await.unwrap_err();

    assert_eq!(runtime.status(error.request_id().unwrap()).await.unwrap(), Status::Waiting);
    assert_eq!(billing.0.load(SeqCst), 100);
}
