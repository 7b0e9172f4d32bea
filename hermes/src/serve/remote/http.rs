//! Serves exposed recipients as JSON over HTTP.

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Path, Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde::Serialize;
use serde_json::json;

use super::expose::Expose;
use super::sender::Sender;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind};
use crate::transport::to_json;
use crate::transport::trace::{self, TRACEPARENT};

impl Expose {
    /// The routes that an [`HttpAgent`](crate::transport::HttpAgent) calls, to serve with [`listen`](super::listen)
    /// or to nest in an application's own router.
    ///
    /// `POST /call/NAME` answers an envelope, `GET /call/NAME` gives the card, and `POST /call/NAME/cancel` cancels.
    pub fn router(&self) -> Router {
        let routes = Router::new().route("/call/{name}", post(call).get(card));
        routes.route("/call/{name}/cancel", post(cancel)).with_state(self.clone())
    }
}

async fn call(State(expose): State<Expose>, Path(name): Path<String>, request: Request) -> Result<Response, Refusal> {
    let sender = authenticate(&expose, request.headers())?;
    let reply = expose.answer(sender, read(&expose, name, request).await?).await;
    Ok(respond(reply.error.as_ref().map_or(StatusCode::OK, status_of), &reply))
}

async fn cancel(
    State(expose): State<Expose>,
    Path(name): Path<String>,
    request: Request,
) -> Result<StatusCode, Refusal> {
    let sender = authenticate(&expose, request.headers())?;
    expose.cancel(sender, &read(&expose, name, request).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn card(State(expose): State<Expose>, Path(name): Path<String>, headers: HeaderMap) -> Result<Response, Refusal> {
    authenticate(&expose, &headers)?;
    Ok(respond(StatusCode::OK, &expose.describe(&name)?))
}

fn authenticate<'a>(expose: &'a Expose, headers: &HeaderMap) -> Result<&'a Sender, Refusal> {
    expose.authenticate_headers(headers).map_err(|error| Refusal(StatusCode::UNAUTHORIZED, error))
}

async fn read(expose: &Expose, name: String, request: Request) -> Result<MessageEnvelope, Error> {
    let (head, body) = request.into_parts();
    let (header, limit) = (|name: &str| head.headers.get(name)?.to_str().ok(), expose.max_request_bytes());
    let too_large =
        || Error::new(ErrorKind::Limit, format!("the body is over {limit} bytes: raise `max_content_bytes`"));
    if header(CONTENT_LENGTH.as_str()).and_then(|length| length.parse::<usize>().ok()).is_some_and(|n| n > limit) {
        return Err(too_large());
    }
    let unread = |error| {
        Error::new(ErrorKind::BadInput, error).context(format_args!("cannot read a body of at most {limit} bytes"))
    };
    let body = to_bytes(body, limit).await.map_err(unread)?;
    let mut envelope: MessageEnvelope = serde_json::from_slice(&body)
        .map_err(|error| Error::new(ErrorKind::BadInput, error).context("the body is not an envelope"))?;
    envelope.recipient = name.into();
    trace::adopt(&mut envelope, header(TRACEPARENT));
    Ok(envelope)
}

/// However a run ends, that is a success for HTTP. Any other status says that the request reached no recipient.
fn status_of(error: &Error) -> StatusCode {
    match error.kind() {
        _ if error.recipient().is_some() => StatusCode::OK,
        ErrorKind::BadInput => StatusCode::BAD_REQUEST,
        ErrorKind::Refused => StatusCode::FORBIDDEN,
        ErrorKind::UnknownRecipient => StatusCode::NOT_FOUND,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::Limit => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Unreachable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::OK,
    }
}

fn respond(status: StatusCode, body: &impl Serialize) -> Response {
    (status, [(CONTENT_TYPE, HeaderValue::from_static("application/json"))], to_json(body)).into_response()
}

struct Refusal(StatusCode, Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(status_of(&error), error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = respond(self.0, &json!({ "error": self.1 }));
        if self.0 == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
