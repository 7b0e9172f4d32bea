//! Limits on how long a client may keep a listener waiting.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use futures_util::{StreamExt, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Sleep, sleep};

/// For a request's head, for the next request, and for a client to make room for more of a reply.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// For the whole of a request's body.
const BODY_PATIENCE: Duration = Duration::from_secs(120);
/// hyper's own clock starts once it knows the protocol, which takes at most the length of HTTP/2's preface.
const PREFACE_BYTES: usize = 24;

/// A clock that starts at the first wait, so that a client that is never waited for costs no timer.
#[derive(Default)]
struct Timer(Option<Pin<Box<Sleep>>>);

impl Timer {
    fn expiry(&mut self, limit: Duration, cx: &mut Context) -> Poll<io::Error> {
        let sleep = self.0.get_or_insert_with(|| Box::pin(sleep(limit)));
        sleep.as_mut().poll(cx).map(|()| io::Error::new(io::ErrorKind::TimedOut, "the client is too slow"))
    }
}

/// A connection that fails if its client never speaks, or stops reading.
pub(super) struct Client<S> {
    stream: S,
    bytes_read: usize,
    greeting: Timer,
    writing: Timer,
    /// Kept here so that a connection still counts once it has become a WebSocket.
    _seat: OwnedSemaphorePermit,
}

impl<S: Unpin> Client<S> {
    pub fn new(stream: S, seat: OwnedSemaphorePermit) -> Self {
        Self { stream, bytes_read: 0, greeting: Timer::default(), writing: Timer::default(), _seat: seat }
    }

    fn write<T>(
        &mut self,
        cx: &mut Context,
        write: impl FnOnce(Pin<&mut S>, &mut Context) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let written = write(Pin::new(&mut self.stream), cx);
        if written.is_pending() {
            return self.writing.expiry(PATIENCE, cx).map(Err);
        }
        self.writing = Timer::default();
        written
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Client<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        self.bytes_read = self.bytes_read.saturating_add(buffer.filled().len() - before);
        match read {
            Poll::Pending if self.bytes_read < PREFACE_BYTES => self.greeting.expiry(PATIENCE, cx).map(Err),
            read => read,
        }
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Client<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.write(cx, |stream, cx| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context, slices: &[IoSlice]) -> Poll<io::Result<usize>> {
        self.write(cx, |stream, cx| stream.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.write(cx, |stream, cx| stream.poll_shutdown(cx))
    }
}

/// Makes a request's body fail if it takes too long to arrive.
pub(super) async fn limit_body_time(request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    request.map(|body| {
        let (mut chunks, mut timer) = (body.into_data_stream(), Timer::default());
        Body::from_stream(stream::poll_fn(move |cx| match chunks.poll_next_unpin(cx) {
            Poll::Pending => timer.expiry(BODY_PATIENCE, cx).map(|error| Some(Err(axum::Error::new(error)))),
            chunk => chunk,
        }))
    })
}
