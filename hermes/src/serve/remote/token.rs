//! The secret that a listener asks of its clients.

use std::fmt;
use std::sync::Arc;

use subtle::ConstantTimeEq;

use crate::error::{Error, ErrorKind, Result};

/// A bearer token. It is compared in constant time, and `Debug` does not show it.
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    /// A token of your own. It must be printable ASCII without spaces, so that a header can carry it.
    pub fn new(secret: impl AsRef<str>) -> Result<Self> {
        let secret = secret.as_ref();
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message = "a token must be printable ASCII, without spaces or line breaks, and not empty";
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(Self(secret.into()))
    }

    /// A new token, from the operating system's randomness.
    pub fn generate() -> Self {
        Self(format!("{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple()).into())
    }

    /// The secret itself, to hand to a client.
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Whether `offered` is this token. The time that this takes tells only whether the lengths are equal.
    pub fn matches(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }

    /// What a request offers as `Authorization: Bearer`.
    #[cfg(feature = "http-server")]
    pub(crate) fn offered(headers: &axum::http::HeaderMap) -> Option<&str> {
        let (scheme, token) = headers.get("authorization")?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
