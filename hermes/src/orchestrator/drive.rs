//! Makes the calls that [`Progress`] asks for.

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::progress::Progress;
use super::state::Recorder;
use crate::content::Content;
use crate::context::{Context, Delivery};
use crate::envelope::Reply;
use crate::error::Result;
use crate::flow::plan::Plan;
use crate::id::Name;
use crate::journal::Place;

/// After this many calls in a row, the steps under way and the other tasks of the thread get a turn.
const CALLS_IN_A_ROW: usize = 64;

/// Returning drops the steps under way, which cancels them.
pub(super) async fn drive(plan: &Plan, ctx: &Context) -> Result<Reply> {
    let mut progress = Progress::new(plan, &ctx.envelope().content, ctx);
    let mut underway = None::<FuturesUnordered<_>>;
    let content = |reply: Result<Reply>| reply.map(|reply| reply.content);
    let mut calls = 0;
    loop {
        let Some((task, input)) = progress.next_call()? else {
            let Some(ended) = underway.as_mut().filter(|steps| !steps.is_empty()).map(StreamExt::next) else {
                return progress.result().map(Reply::from);
            };
            let (task, reply) = ended.await.expect("a step is under way");
            progress.finish(task, content(reply))?;
            continue;
        };
        let is_alone = progress.is_idle();
        match ctx.0.clone().call(progress.request(task, input)) {
            Delivery::Done(reply) => progress.finish(task, content(reply))?,
            Delivery::Underway(reply) if is_alone => progress.finish(task, content(reply.await))?,
            Delivery::Underway(reply) => underway.get_or_insert_default().push(reply.map(move |reply| (task, reply))),
        }
        calls += 1;
        if calls % CALLS_IN_A_ROW == 0 {
            tokio::task::coop::consume_budget().await;
            while let Some((task, reply)) = underway.as_mut().and_then(|steps| steps.next().now_or_never().flatten()) {
                progress.finish(task, content(reply))?;
            }
        }
    }
}

impl Recorder for Context {
    fn decide(
        &self,
        place: &Place,
        role: &'static str,
        decide: &mut dyn FnMut() -> Result<Content>,
    ) -> Result<Content> {
        self.0.decide(place, role, decide)
    }

    fn skip(&self, place: &Place, recipient: &Name) {
        self.0.skip(place, recipient);
    }
}
