//! A future whose arguments can still be changed until it is first polled.

use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

pub(super) struct Deferred<A, T> {
    arguments: Option<A>,
    begin: fn(A) -> BoxFuture<'static, T>,
    running: Option<BoxFuture<'static, T>>,
}

impl<A, T> Deferred<A, T> {
    pub fn new(arguments: A, begin: fn(A) -> BoxFuture<'static, T>) -> Self {
        Self { arguments: Some(arguments), begin, running: None }
    }

    pub fn arguments(&mut self) -> &mut A {
        self.arguments.as_mut().expect("options are set before the first poll")
    }

    pub fn poll(&mut self, cx: &mut Context) -> Poll<T> {
        if let Some(arguments) = self.arguments.take() {
            self.running = Some((self.begin)(arguments));
        }
        self.running.as_mut().map_or(Poll::Pending, |running| running.poll_unpin(cx))
    }
}
