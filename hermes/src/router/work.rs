//! One attempt of any kind of recipient, as a future.

use std::pin::Pin;
use std::task::{self, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::frame::Frame;
use super::model::Booking;
use super::route::Serves;
use crate::content::Content;
use crate::context::Context;
use crate::envelope::{MessageEnvelope, Reply};
use crate::error::Result;

/// The recipient's own future, which is boxed already.
pub(super) enum Work<'a> {
    Content(BoxFuture<'a, Result<Content>>),
    Reply(BoxFuture<'a, Result<Reply>>),
    Envelope(BoxFuture<'a, Result<MessageEnvelope>>),
}

impl<'a> Work<'a> {
    pub fn begin(frame: &'a Frame, ctx: &'a Context, booking: Option<Box<Booking<'a>>>) -> Self {
        let envelope = &frame.request().envelope;
        match &frame.route().serves {
            Serves::Agent(agent) => agent
                .output(envelope, ctx)
                .map_or_else(|| Self::Envelope(agent.process(envelope.clone(), ctx)), Self::Content),
            Serves::Tool(tool) => Self::Content(tool.call(envelope.content.clone(), ctx)),
            Serves::Flow(flow) => Self::Reply(flow.handle(ctx)),
            Serves::Model(_) => Self::Reply(booking.expect("a model's attempt is booked first").send().boxed()),
        }
    }
}

impl Future for Work<'_> {
    type Output = Result<Reply>;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context) -> Poll<Result<Reply>> {
        match self.get_mut() {
            Self::Content(future) => future.poll_unpin(cx).map_ok(Reply::from),
            Self::Reply(future) => future.poll_unpin(cx),
            Self::Envelope(future) => future.poll_unpin(cx).map(|reply| reply?.into_reply()),
        }
    }
}
