//! Serves the dashboard, which is one page with its script and styles inside, and so works under any prefix.

use std::sync::LazyLock;

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use xxhash_rust::xxh3::xxh3_64;

const PAGE: &str = include_str!("../../../dashboard/dist/index.html");
/// Allows that script and those styles by their hashes, and nothing else.
const POLICY: &str = include_str!("../../../dashboard/dist/policy.txt");

static TAG: LazyLock<String> = LazyLock::new(|| format!("\"{:016x}\"", xxh3_64(PAGE.as_bytes())));

pub(super) async fn page(request: HeaderMap) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY.trim_end()),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, TAG.as_str()),
    ];
    match request.get(header::IF_NONE_MATCH) {
        Some(known) if known == TAG.as_str() => (StatusCode::NOT_MODIFIED, headers).into_response(),
        _ => (headers, Html(PAGE)).into_response(),
    }
}
