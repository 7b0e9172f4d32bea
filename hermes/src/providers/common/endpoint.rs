//! A provider's address and credentials, and HTTP to it. No error from here holds a secret.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fmt};

use futures_util::{StreamExt, stream};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url, redirect, retry};
use serde_json::Value;
use sse_stream::SseByteStream;

use super::failure::Failure;
use crate::error::{Error, ErrorKind, Result};

const MAX_REPLY_MIB: usize = 16;
/// A stream spends some hundred bytes on each token.
const MAX_STREAM_MIB: usize = 128;
const MAX_MESSAGE_CHARS: usize = 1_000;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// What is fixed about one provider's API.
pub struct Api {
    pub default_url: &'static str,
    pub url_variable: &'static str,
    pub key_variable: &'static str,
    /// The header that carries the key, and what comes before the key in it.
    pub key_header: (&'static str, &'static str),
    pub headers: &'static [(&'static str, &'static str)],
}

#[derive(Clone)]
pub struct Endpoint {
    api: &'static Api,
    http: reqwest::Client,
    pub base: Url,
    pub key: String,
    pub headers: Vec<(String, String)>,
}

impl Endpoint {
    pub fn new(api: &'static Api, base_url: &str) -> Result<Self> {
        // The text is not quoted, since it may hold a password.
        let base =
            Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                config(format!("the base URL is not an http or https URL: write one like `{}`", api.default_url))
            })?;
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("hermes/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT);
        if matches!(base.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            // A proxy would reach its own loopback, not ours.
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| Error::new(ErrorKind::Config, error).context("cannot set up HTTP"))?;
        Ok(Self { api, http, base, key: String::new(), headers: Vec::new() })
    }

    pub fn from_env(api: &'static Api) -> Result<Self> {
        let variable =
            |name| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let Api { default_url, url_variable, key_variable, .. } = *api;
        let base_url = variable(url_variable);
        let endpoint = Self::new(api, base_url.as_deref().unwrap_or(default_url));
        let endpoint = endpoint.map_err(|error| error.context(url_variable))?;
        match variable(key_variable) {
            Some(key) => Ok(Self { key, ..endpoint }),
            None if Url::parse(default_url).is_ok_and(|url| url.host() == endpoint.base.host()) => Err(config(
                format!("no API key: set {key_variable}, or set {url_variable} to a server that needs none"),
            )),
            None => Ok(endpoint),
        }
    }

    /// Sends one request. The inner error is a reply that was no success.
    pub async fn post(&self, path: &str, body: &Value) -> Result<Result<Response, Failure>> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        let request = self.http.post(url).headers(self.header_map()?).body(body.to_string());
        let response = request.send().await.map_err(|error| self.network_error(error))?;
        if response.status().is_success() {
            return Ok(Ok(response));
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        // The status says enough if the explanation is lost.
        let body = self.read_bytes(response).await.unwrap_or_default();
        Ok(Err(Failure::from_response(status, &headers, &body)))
    }

    /// Reads a reply that is one JSON value.
    pub async fn read_json(&self, response: Response) -> Result<Value> {
        let bytes = self.read_bytes(response).await?;
        match serde_json::from_slice(&bytes) {
            Ok(body) => self.unless_error(body),
            Err(error) if error.is_eof() => Err(self.cut_off()),
            Err(_) => Err(self.unexpected(&String::from_utf8_lossy(&bytes))),
        }
    }

    /// Hands each event of a stream to `take`, until it breaks or the stream ends.
    pub async fn read_events(
        &self,
        response: Response,
        mut take: impl FnMut(Value) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let in_event = &AtomicUsize::new(0);
        let chunks = stream::try_unfold((response, 0), |(mut response, total)| async move {
            let Some(chunk) = response.chunk().await.map_err(|error| self.network_error(error))? else {
                return Ok::<_, Error>(None);
            };
            let total = total + chunk.len();
            self.within(in_event.fetch_add(chunk.len(), Relaxed), MAX_REPLY_MIB, "an event")?;
            self.within(total, MAX_STREAM_MIB, "a stream")?;
            Ok(Some((chunk, (response, total))))
        });
        let mut events = SseByteStream::new(chunks.boxed());
        while let Some(event) = events.next().await {
            in_event.store(0, Relaxed);
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(ours) => Error::from(ours),
                other => self.garbled(other),
            })?;
            let data = event.data.as_deref().unwrap_or_default().trim();
            let body = match (event.event.as_deref(), data) {
                (Some("error"), _) => {
                    return Err(self.error(Failure::from_body(&serde_json::from_str(data).unwrap_or(data.into()))));
                }
                (_, "[DONE]") => break,
                (Some("ping"), _) | (_, "") => continue,
                // Skipping an event could lose words from the middle of the answer.
                _ => serde_json::from_str(data).map_err(|error| self.garbled(error))?,
            };
            if take(self.unless_error(body)?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn error(&self, failure: Failure) -> Error {
        let status = failure.status.map_or_else(|| "an error".into(), |status| status.to_string());
        let description = match self.quote(&failure.message) {
            message if message.is_empty() => format!("{self} answered with {status}"),
            message => format!("{self} answered with {status}: {message}"),
        };
        failure.into_error(description)
    }

    pub fn cut_off(&self) -> Error {
        Error::new(ErrorKind::ConnectionLost, format!("the reply from {self} was cut off before its end"))
    }

    /// For a success that is not in this API's format.
    pub fn unexpected(&self, body: &str) -> Error {
        Error::permanent(format!("{self} did not answer as this API does: {} (check the base URL)", self.quote(body)))
    }

    fn garbled(&self, cause: impl fmt::Display) -> Error {
        Error::transient(format!("{self} sent an event that cannot be read: {cause}"))
    }

    fn unless_error(&self, body: Value) -> Result<Value> {
        if body["error"].is_null() { Ok(body) } else { Err(self.error(Failure::from_body(&body))) }
    }

    fn network_error(&self, error: reqwest::Error) -> Error {
        let (kind, what) = match error.is_connect() {
            true => {
                (ErrorKind::Unreachable, format!("cannot reach {self} (check the base URL, and that the server runs)"))
            }
            false => (ErrorKind::ConnectionLost, format!("lost the connection to {self}")),
        };
        Error::new(kind, error.without_url()).context(what)
    }

    async fn read_bytes(&self, mut response: Response) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.network_error(error))? {
            self.within(bytes.len() + chunk.len(), MAX_REPLY_MIB, "a reply")?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    fn within(&self, bytes: usize, max_mib: usize, what: &str) -> Result<()> {
        match bytes <= max_mib << 20 {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::Limit, format!("{self} sent {what} over the limit of {max_mib} MiB"))),
        }
    }

    fn header_map(&self) -> Result<HeaderMap> {
        let (key_header, prefix) = self.api.key_header;
        let key = (!self.key.is_empty()).then(|| format!("{prefix}{}", self.key));
        let fixed = self.api.headers.iter().copied().chain(key.as_deref().map(|key| (key_header, key)));
        let mut map = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in fixed.chain(self.headers.iter().map(|(name, value)| (&**name, &**value))) {
            let bad_name = |_| config("a header's name may hold only letters, digits and dashes".into());
            let name = HeaderName::try_from(name).map_err(bad_name)?;
            let bad_value =
                |_| config(format!("the header `{name}` holds a line break or a control character: remove it"));
            let mut value = HeaderValue::try_from(value).map_err(bad_value)?;
            value.set_sensitive(true);
            map.insert(name, value);
        }
        Ok(map)
    }

    /// The start of a server's text, less any secret that it echoes.
    fn quote(&self, text: &str) -> String {
        let raw_query = self.base.query().into_iter().flat_map(|query| query.split('&'));
        let decoded_query: Vec<_> = self.base.query_pairs().map(|(_, value)| value).collect();
        let perhaps_secret = (self.headers.iter().flat_map(|(_, value)| value.split(' ')))
            .chain(raw_query.filter_map(|pair| Some(pair.split_once('=')?.1)))
            .chain(decoded_query.iter().map(|value| &**value))
            .chain([self.base.username()]);
        let surely_secret = [&self.key, self.base.password().unwrap_or_default()];
        // Hiding a placeholder such as `x` would only garble the message.
        let secrets = surely_secret.into_iter().filter(|secret| secret.len() >= 4);
        let secrets = secrets.chain(perhaps_secret.filter(|secret| secret.len() >= 8));
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"));
        text.chars().take(MAX_MESSAGE_CHARS).collect()
    }
}

fn config(message: String) -> Error {
    Error::new(ErrorKind::Config, message)
}

/// The base URL without its user, password or query.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.base.origin().ascii_serialization(), self.base.path().trim_end_matches('/'))
    }
}
