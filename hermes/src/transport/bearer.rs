//! The token that a client sends, and keeps out of its errors.

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};

use crate::error::{Error, ErrorKind, Result};

const QUOTED_CHARS: usize = 300;

#[derive(Clone, Default)]
pub(super) struct Bearer(Option<HeaderValue>);

impl Bearer {
    pub fn new(token: &str) -> Result<Self> {
        let mut header = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| Error::new(ErrorKind::Config, "the token holds a line break or a control character"))?;
        header.set_sensitive(true);
        Ok(Self(Some(header)))
    }

    /// The headers of a request, with its trace context if it has one.
    pub fn headers(&self, traceparent: Option<&str>) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(8);
        headers.extend(self.0.clone().map(|token| (AUTHORIZATION, token)));
        if let Some(traceparent) = traceparent.and_then(|text| text.parse().ok()) {
            headers.insert(super::trace::TRACEPARENT, traceparent);
        }
        headers
    }

    /// The start of a server's text, less the token and any other secret that it echoes.
    pub fn quote(&self, text: &str, secrets: &[Option<&str>]) -> String {
        let token = self.0.as_ref().and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
        // Hiding a placeholder such as `x` would only garble the text.
        let secrets = secrets.iter().chain([&token]).flatten().filter(|secret| secret.len() >= 4);
        secrets
            .fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
            .chars()
            .take(QUOTED_CHARS)
            .collect()
    }
}
