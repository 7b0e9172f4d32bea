//! Reads the parts of a request, and refuses bad ones with a reason in JSON.

use std::ops::RangeInclusive;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::problem::Problem;
use super::shared::Shared;
use crate::error::{Error, ErrorKind};
use crate::id::Id;

/// A JSON object. No body at all is read as `{}`.
pub(super) struct Body<T>(pub T);

/// Parameters are read by name, since the prefix that the API is under may have its own.
pub(super) struct Path<T>(pub T);

pub(super) struct Query<T>(pub T);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct RunPath {
    /// The run's id, percent-encoded.
    #[param(value_type = String)]
    pub id: Id,
}

impl<T: DeserializeOwned> FromRequest<Arc<Shared>> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, shared: &Arc<Shared>) -> Result<Self, Problem> {
        let limit = shared.max_body_bytes;
        let too_large =
            || Error::new(ErrorKind::Limit, format!("the body is over the `max_body_bytes` of {limit} bytes")).into();
        let declared = request.headers().get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
        if declared.is_some_and(|length: usize| length > limit) {
            return Err(too_large());
        }
        let bytes = Bytes::from_request(request, shared).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            _ => Problem::bad_input(rejection.body_text()),
        })?;
        let json = match bytes.trim_ascii() {
            b"" | b"null" => b"{}",
            json @ [b'{', ..] => json,
            _ => return Err(Problem::bad_input("the body must be a JSON object")),
        };
        serde_json::from_slice(json).map(Self).map_err(|error| {
            // Tracking the path is slow, so only a failure pays for it.
            let placed = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
            let why = placed.err().map_or_else(|| error.to_string(), |placed| placed.to_string());
            Problem::bad_input(format!("the body does not fit: {}", &why[..why.floor_char_boundary(1000)]))
        })
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let read = extract::Path::from_request_parts(parts, state).await;
        read.map(|path| Self(path.0)).map_err(|rejection| Problem::bad_input(rejection.body_text()))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let read = extract::Query::try_from_uri(&parts.uri);
        read.map(|query| Self(query.0)).map_err(|rejection| Problem::bad_input(rejection.body_text()))
    }
}

/// A header's value, if it was sent.
pub(super) fn header_text<'a>(headers: &'a axum::http::HeaderMap, name: &str) -> Result<Option<&'a str>, Problem> {
    let text = headers.get(name).map(|value| str::from_utf8(value.as_bytes()));
    text.transpose().map_err(|_| Problem::bad_input(format!("`{name}` must be UTF-8")))
}

pub(super) fn within(name: &str, value: u32, range: RangeInclusive<u32>) -> Result<u32, Problem> {
    let refuse = || format!("`{name}` must be from {} to {}, not {value}", range.start(), range.end());
    range.contains(&value).then_some(value).ok_or_else(|| Problem::bad_input(refuse()))
}
