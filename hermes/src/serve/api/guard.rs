//! Who may ask: the checks of host, origin and token that come before every handler.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};

use super::problem::Problem;
use crate::error::ErrorKind;
use crate::journal::brief;
use crate::serve::remote::Token;

/// Neither holds anything of the runtime's.
const OPEN_PATHS: [&str; 2] = ["/", "/health"];

#[derive(Clone)]
pub(super) struct Guard {
    pub token: Option<Token>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

pub(super) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let foreign_origin = match guard.check_place(&request) {
        Ok(origin) => origin,
        Err(problem) => return problem.into_response(),
    };
    let mut response = match guard.check_token(&request) {
        _ if foreign_origin.is_some() && request.method() == Method::OPTIONS => preflight(),
        Ok(()) => next.run(request).await,
        Err(problem) => ([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.extend(foreign_origin.map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    response
}

impl Guard {
    /// Gives the request's origin, if it is one of those that were allowed by name.
    fn check_place(&self, request: &Request) -> Result<Option<HeaderValue>, Problem> {
        let refuse = |message| Err(Problem::new(StatusCode::FORBIDDEN, ErrorKind::Refused, message));
        let named = request.headers().get(header::HOST).map(|host| host.to_str().unwrap_or_default());
        let host = named.or_else(|| request.uri().authority().map(Authority::as_str));
        // A browser always names a host, so a request with none has not been led here by a page.
        if let Some(host) = host.filter(|host| !self.is_own(host)) {
            return refuse(format!("this server does not answer as `{}`: allow that host name", brief(&host)));
        }
        let Some(offered) = request.headers().get(header::ORIGIN) else { return Ok(None) };
        let origin = offered.to_str().unwrap_or_default();
        if self.origins.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin)) {
            return Ok(Some(offered.clone()));
        }
        match origin.split_once("://").zip(host) {
            Some(((_, from), host)) if from.eq_ignore_ascii_case(host) => Ok(None),
            _ => refuse(format!("pages of `{}` may not call this server: allow that origin", brief(&origin))),
        }
    }

    fn is_own(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || self.hosts.iter().map(String::as_str).chain(["localhost"]).any(|own| own.eq_ignore_ascii_case(name))
    }

    fn check_token(&self, request: &Request) -> Result<(), Problem> {
        let Some(token) = self.token.as_ref().filter(|_| !OPEN_PATHS.contains(&request.uri().path())) else {
            return Ok(());
        };
        let message = match Token::offered(request.headers()).or_else(|| offered_as_protocol(request.headers())) {
            Some(offered) if token.matches(offered) => return Ok(()),
            Some(_) => "that is not this server's token",
            None => "send the server's token, as `Authorization: Bearer TOKEN`",
        };
        Err(Problem::new(StatusCode::UNAUTHORIZED, ErrorKind::Refused, message))
    }
}

/// A browser can set no other header on a WebSocket, and a token in the URL would be logged.
fn offered_as_protocol(headers: &HeaderMap) -> Option<&str> {
    let protocols = headers.get(header::SEC_WEBSOCKET_PROTOCOL)?.to_str().ok()?;
    protocols.split(',').find_map(|protocol| protocol.trim().strip_prefix("bearer."))
}

fn preflight() -> Response {
    let allowed = AppendHeaders([
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type, idempotency-key, last-event-id"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ]);
    (StatusCode::NO_CONTENT, allowed).into_response()
}
