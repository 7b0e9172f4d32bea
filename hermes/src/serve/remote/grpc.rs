//! Serves exposed recipients as the gRPC service `hermes.v1.Agent`.

use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use prost::Message;
use tonic::server::{Grpc, UnaryService};
use tonic::{Code, Status};
use tonic_prost::ProstCodec;

use super::expose::Expose;
use super::sender::Sender;
use crate::error::{Error, ErrorKind, Result};
use crate::transport::grpc::proto::{self, Card, DescribeRequest, Envelope};
use crate::transport::trace::{self, TRACEPARENT};

impl Expose {
    /// The routes that a [`GrpcAgent`](crate::transport::GrpcAgent) calls, to serve with [`listen`](super::listen)
    /// or [`listen_tls`](super::listen_tls). They can share a port with any others.
    pub fn grpc_router(&self) -> Router {
        let routes = Router::new().route(proto::SEND, post(send)).route(proto::DESCRIBE, post(describe));
        routes.route(proto::CANCEL, post(cancel)).with_state(self.clone())
    }
}

async fn send(State(expose): State<Expose>, request: Request) -> Response {
    let headers = request.headers();
    let header = |name| headers.get(name)?.to_str().ok();
    let (traceparent, timeout) = (header(TRACEPARENT).map(String::from), header("grpc-timeout").and_then(read_timeout));
    let expose = &expose;
    unary(expose, request, |sender, request: Envelope| async move {
        let mut request = request.into_request()?;
        trace::adopt(&mut request, traceparent.as_deref());
        if let Some(timeout) = timeout.filter(|&timeout| request.metadata.timeout().is_none_or(|own| timeout < own)) {
            request.metadata.insert("timeout", timeout.as_secs_f64());
        }
        Envelope::new(&expose.answer(sender, request).await)
    })
    .await
}

async fn describe(State(expose): State<Expose>, request: Request) -> Response {
    let expose = &expose;
    unary(expose, request, |_, request: DescribeRequest| async move {
        Ok(Card { json: serde_json::to_string(&expose.describe(&request.recipient)?)? })
    })
    .await
}

async fn cancel(State(expose): State<Expose>, request: Request) -> Response {
    let expose = &expose;
    unary(expose, request, |sender, order: Envelope| async move { expose.cancel(sender, &order.into_request()?).await })
        .await
}

/// Checks the token before any of the body is read.
async fn unary<'a, I, O, F>(expose: &'a Expose, request: Request, handle: impl FnOnce(&'a Sender, I) -> F) -> Response
where
    I: Message + Default + 'static,
    O: Message + 'static,
    F: Future<Output = Result<O>>,
{
    let sender = match expose.authenticate_headers(request.headers()) {
        Ok(sender) => sender,
        Err(error) => return Status::unauthenticated(error.message()).into_http(),
    };
    let handle = |input| {
        let output = handle(sender, input);
        async { output.await.map(tonic::Response::new).map_err(status) }
    };
    let mut grpc = Grpc::new(ProstCodec::<O, I>::new()).max_decoding_message_size(expose.max_request_bytes());
    grpc.unary(Once(Some(handle)), request).await.into_response()
}

struct Once<H>(Option<H>);

impl<I, O, F, H> UnaryService<I> for Once<H>
where
    H: FnOnce(I) -> F,
    F: Future<Output = Result<tonic::Response<O>, Status>>,
{
    type Response = O;
    type Future = F;

    fn call(&mut self, request: tonic::Request<I>) -> F {
        self.0.take().expect("a unary call has one request")(request.into_inner())
    }
}

fn status(error: Error) -> Status {
    let code = match error.kind() {
        ErrorKind::BadInput => Code::InvalidArgument,
        ErrorKind::Refused => Code::PermissionDenied,
        ErrorKind::UnknownRecipient => Code::NotFound,
        _ => Code::Unavailable,
    };
    Status::new(code, error.message())
}

/// Up to eight digits, and a unit.
fn read_timeout(header: &str) -> Option<Duration> {
    let (digits, unit) = header.split_at_checked(header.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    Some(unit * digits.parse().ok()?)
}
