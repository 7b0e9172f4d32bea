//! Streamable HTTP: the checks of token, host and origin, and the bound on sessions.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::Semaphore;

use super::handler::{Catalog, Handler};
use crate::serve::remote::{Expose, Token};

/// Counts sessions, and the requests in hand of clients that keep none.
const MAX_SESSIONS: usize = 10_000;

type Service = StreamableHttpService<Handler, LocalSessionManager>;

pub(super) fn router(catalog: Arc<Catalog>, hosts: Vec<String>, origins: Vec<String>) -> Router {
    let expose = catalog.expose.clone();
    let mut config = StreamableHttpServerConfig::default()
        .with_allowed_origins(origins)
        .enforce_origin_validation()
        .with_max_request_body_bytes(expose.max_request_bytes());
    config.allowed_hosts.extend(hosts);
    let ends_sessions = config.cancellation_token.clone().drop_guard();

    let seats = Arc::new(Semaphore::new(MAX_SESSIONS));
    let handler = move || match seats.clone().try_acquire_owned() {
        Ok(seat) => Ok(Handler::for_any(catalog.clone(), seat)),
        Err(_) => Err(io::Error::other(format!("this server holds its limit of {MAX_SESSIONS} sessions"))),
    };
    let shared = Arc::new((expose, Service::new(handler, Arc::default(), config), ends_sessions));
    let route = any(move |request: Request| async move {
        let (expose, service, _) = &*shared;
        answer(expose, service, request).await
    });
    Router::new().route("/mcp", route)
}

async fn answer(expose: &Expose, service: &Service, mut request: Request) -> Response {
    match expose.authenticate(Token::offered(request.headers())) {
        Ok(sender) => request.extensions_mut().insert(sender.clone()),
        Err(error) => {
            return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], error.to_string()).into_response();
        }
    };
    // rmcp allows only the origins that are listed. This one is safe whenever the host passes its check.
    if is_same_origin(request.headers()) {
        request.headers_mut().remove(ORIGIN);
    }
    service.handle(request).await.into_response()
}

fn is_same_origin(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name)?.to_str().ok();
    let from = text(ORIGIN).and_then(|origin| origin.split_once("://"));
    from.zip(text(HOST)).is_some_and(|((_, from), host)| from.eq_ignore_ascii_case(host))
}
