//! Sends an envelope as a JSON POST, and reads the one that answers it.

use std::fmt;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use reqwest::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, StatusCode, Url, redirect, retry};
use serde_json::Value;

use super::agent::RemoteAgent;
use super::bearer::Bearer;
use super::contract::Transport;
use super::description::Description;
use super::json::{max_json_bytes, read_reply, to_json};
use super::trace::TRACEPARENT;
use crate::content::Content;
use crate::context::Context;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A request is in doubt if its server closes an idle connection just as it is sent, and gunicorn does after 2 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// An agent that is sent one envelope as a JSON POST, and answers with one. `{"content": ...}` is enough.
pub type HttpAgent = RemoteAgent<Http>;

/// The transport of an [`HttpAgent`].
#[derive(Clone)]
pub struct Http {
    client: Client,
    endpoint: Url,
    bearer: Bearer,
}

impl HttpAgent {
    /// The agent at `endpoint`. One that hermes serves is at `http://HOST/call/NAME`.
    pub fn new(name: impl Into<Name>, endpoint: &str) -> Result<Self> {
        let name = name.into();
        // The text is not quoted, since it may hold a password.
        let endpoint = Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.ok_or_else(|| {
            let message = format!("the endpoint of `{name}` is not a URL such as `http://127.0.0.1:9000/{name}`");
            Error::new(ErrorKind::Config, message)
        })?;
        let mut client = Client::builder()
            .user_agent(concat!("hermes/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if matches!(endpoint.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        let client =
            client.build().map_err(|error| Error::new(ErrorKind::Config, error).context("cannot set up HTTP"))?;
        Ok(Self::over(name, Http { client, endpoint, bearer: Bearer::default() }))
    }

    /// Sends `token` as a bearer token.
    pub fn token(mut self, token: impl AsRef<str>) -> Result<Self> {
        self.transport.bearer = Bearer::new(token.as_ref())?;
        Ok(self)
    }
}

#[async_trait]
impl Transport for Http {
    async fn send(&self, request: &MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope> {
        let body =
            self.exchange(self.post(self.endpoint.clone(), request), max_json_bytes(ctx.0.max_content_bytes())).await?;
        read_reply(request, &body).map_err(|error| error.context(self))
    }

    async fn describe(&self, _: &str) -> Result<Description> {
        let get = self.client.get(self.endpoint.clone()).headers(self.bearer.headers(None));
        Description::read(&self.exchange(get, Description::MAX_BYTES).await?)
    }

    /// It asks first, since a server that reads no paths would take the order for another request.
    async fn cancel(&self, request: &MessageEnvelope) -> Result<()> {
        if self.describe(&request.recipient).await?.cancellable {
            let mut url = self.endpoint.clone();
            url.set_path(&format!("{}/cancel", self.endpoint.path().trim_end_matches('/')));
            let order = MessageEnvelope { content: Content::default(), ..request.clone() };
            self.exchange(self.post(url, &order), Description::MAX_BYTES).await?;
        }
        Ok(())
    }
}

impl Http {
    fn post(&self, url: Url, envelope: &MessageEnvelope) -> RequestBuilder {
        let mut headers = self.bearer.headers(envelope.metadata[TRACEPARENT].as_str());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.client.post(url).headers(headers).body(to_json(envelope))
    }

    /// Gives the body of a success.
    async fn exchange(&self, request: RequestBuilder, max_bytes: usize) -> Result<Vec<u8>> {
        let mut response = request.send().await.map_err(|error| self.network_error(error))?;
        let (status, retry_after) = (response.status(), response.headers().get(RETRY_AFTER).and_then(read_retry_after));
        let mut body = Vec::new();
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) if body.len() + chunk.len() <= max_bytes => body.extend_from_slice(&chunk),
                Ok(None) if status.is_success() => return Ok(body),
                Ok(Some(_)) if status.is_success() => {
                    let message = format!("{self} sent over {max_bytes} bytes: raise `max_content_bytes`");
                    return Err(Error::new(ErrorKind::Limit, message).doubted());
                }
                Err(error) if status.is_success() => return Err(self.network_error(error)),
                // The status says enough if the explanation is lost.
                _ => return Err(retry_after.into_iter().fold(self.failure(status, &body), Error::with_retry_after)),
            }
        }
    }

    fn failure(&self, status: StatusCode, body: &[u8]) -> Error {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let said = &json["error"];
        let (kind, advice) = match (status.as_u16(), said["retryable"].as_bool()) {
            (429, _) => (ErrorKind::RateLimited, ""),
            (503, _) | (_, Some(true)) => (ErrorKind::Transient, ""),
            (300..400, _) => (ErrorKind::Permanent, " (redirects are not followed: use the final address)"),
            (401 | 403, _) => (ErrorKind::Refused, ""),
            (404, _) => (ErrorKind::UnknownRecipient, " (check the endpoint)"),
            (400 | 422, _) => (ErrorKind::BadInput, ""),
            (409, _) => (ErrorKind::Conflict, ""),
            (413, _) => (ErrorKind::Limit, ""),
            // The handler, or a gateway in front of it, broke off at some unknown point.
            (408 | 500 | 502 | 504.., None) => (ErrorKind::ConnectionLost, ""),
            _ => (ErrorKind::Permanent, ""),
        };
        let text = String::from_utf8_lossy(body);
        let words = said["message"].as_str().or(said.as_str()).unwrap_or(text.trim());
        let words = self.bearer.quote(words, &[self.endpoint.password(), self.endpoint.query()]);
        let colon = if words.is_empty() { "" } else { ": " };
        Error::new(kind, format!("{self} answered {status}{colon}{words}{advice}"))
    }

    fn network_error(&self, error: reqwest::Error) -> Error {
        let (kind, what) = match error.is_connect() {
            true => (ErrorKind::Unreachable, "cannot reach"),
            false => (ErrorKind::ConnectionLost, "lost the connection to"),
        };
        Error::new(kind, error.without_url()).context(format_args!("{what} {self}"))
    }
}

fn read_retry_after(header: &HeaderValue) -> Option<Duration> {
    let text = header.to_str().ok()?;
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    Some(text.parse().ok().map(Duration::from_secs).or_else(until_date)?.min(LONGEST_RETRY_AFTER))
}

/// The endpoint without its user, password or query.
impl fmt::Display for Http {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.endpoint.origin().ascii_serialization(), self.endpoint.path())
    }
}
