//! The settings of the fetch tool, and its way from a URL to a page.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, HeaderName, HeaderValue, LOCATION, RETRY_AFTER};
use reqwest::{Client, Proxy, Response, Url, redirect};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::addresses::Addresses;
use super::body;
use super::hosts::{HostPattern, host_of};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::suggest;
use crate::tool::{IntoTools, Tool};
use crate::tools::built_in::{BuiltIn, bad_input, bad_setting, refused};

const MOST_REDIRECTS: usize = 10;
const LONGEST_URL: usize = 8192;
/// How much of an error page goes into the error.
const QUOTED_BYTES: usize = 500;

/// The tool `fetch`, which gets a page as text.
///
/// Each request, and each redirect, must be to a listed host, at an address that is public or listed too.
pub struct Fetch {
    name: Name,
    hosts: Vec<HostPattern>,
    addresses: Addresses,
    proxy: Option<Proxy>,
    headers: Vec<SecretHeader>,
    max_bytes: usize,
    client: OnceCell<Client>,
}

struct SecretHeader {
    origin: Url,
    name: HeaderName,
    prefix: String,
    secret: Name,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// An `http` or `https` URL.
    url: String,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    /// Where the page was found, after any redirects. Its links are relative to this.
    url: String,
    content_type: String,
    text: String,
}

impl Default for Fetch {
    fn default() -> Self {
        let (hosts, addresses, proxy, headers, client) = Default::default();
        Self { name: "fetch".into(), hosts, addresses, proxy, headers, max_bytes: 4 << 20, client }
    }
}

impl Fetch {
    /// With no hosts, so reaching nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the tool's name, in place of `fetch`.
    pub fn name(self, name: impl Into<Name>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Allows `example.com`, all beneath it with `*.example.com`, or any host with `*`.
    ///
    /// A port other than the scheme's own must be named: `example.com:8080`.
    pub fn host(mut self, pattern: &str) -> Result<Self> {
        self.hosts.push(HostPattern::parse(pattern)?);
        Ok(self)
    }

    /// Lets listed hosts be at an address that is not public, such as `127.0.0.1` or one in `10.1.0.0/16`.
    pub fn address(mut self, range: &str) -> Result<Self> {
        self.addresses.add(range).map(|()| self)
    }

    /// Sends every request through an HTTP proxy. The environment's proxy variables are never read.
    ///
    /// The proxy looks names up for itself, so it must keep its own watch on private addresses.
    pub fn proxy(self, url: &str) -> Result<Self> {
        // The URL may hold a password, so no error quotes it.
        let proxy = Url::parse(url).ok().filter(is_http).and_then(|url| Proxy::all(url).ok());
        let proxy = proxy.ok_or_else(|| bad_setting("the proxy is not an `http` or `https` URL"))?;
        Ok(Self { proxy: Some(proxy), ..self })
    }

    /// Sends `header` to one origin, such as `https://api.example.com`, holding `prefix` and then the named secret.
    ///
    /// It is not sent once a redirect has led from one origin to another.
    pub fn secret_header(mut self, origin: &str, header: &str, prefix: &str, secret: impl Into<Name>) -> Result<Self> {
        let is_origin = |url: &Url| is_http(url) && url.as_str() == format!("{}/", url.origin().ascii_serialization());
        let origin = Url::parse(origin).ok().filter(|url| is_origin(url) && !host_of(url).contains('*'));
        let origin = origin.ok_or_else(|| bad_setting("write an origin as `https://api.example.com`, with no path"))?;
        let name = header.parse().map_err(|_| bad_setting(format!("`{header}` is not the name of a header")))?;
        self.headers.push(SecretHeader { origin, name, prefix: prefix.into(), secret: secret.into() });
        Ok(self)
    }

    /// Sets the size of the largest body, after decompression, in place of 4 MiB.
    pub fn max_bytes(self, limit: usize) -> Self {
        Self { max_bytes: limit, ..self }
    }

    /// Whether the rules allow `url`, with no lookup and no connection. A name's addresses are checked when dialled.
    pub fn check(&self, url: &str) -> Result<()> {
        self.admit(&parse(url)?)
    }

    fn admit(&self, url: &Url) -> Result<()> {
        if !is_http(url) || !url.username().is_empty() || url.password().is_some() {
            return Err(bad_input("only an `http` or `https` URL, with no user or password in it, can be fetched"));
        }
        if !self.hosts.iter().any(|pattern| pattern.matches(url)) {
            return Err(refused(format!("`{}` is not listed: add it to the fetch tool's `hosts`", url.authority())));
        }
        // The parser has put every spelling of an address in its usual form.
        host_of(url).trim_matches(['[', ']']).parse().map_or(Ok(()), |address| self.addresses.check(address))
    }

    async fn fetch(self: Arc<Self>, arguments: Arguments, ctx: Context) -> Result<Page> {
        let mut url = parse(&arguments.url)?;
        let mut with_secrets = true;
        for _ in 0..=MOST_REDIRECTS {
            let response = self.get(&url, with_secrets, &ctx).await?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(location) = location else { return self.page(url, response, &ctx).await };
            let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
            let next = next.map_err(|error| Error::permanent(format!("{url} redirects to no valid URL: {error}")))?;
            with_secrets &= next.origin() == url.origin();
            url = next;
        }
        Err(Error::new(ErrorKind::Limit, format!("`{}` redirects more than {MOST_REDIRECTS} times", arguments.url)))
    }

    async fn get(&self, url: &Url, with_secrets: bool, ctx: &Context) -> Result<Response> {
        self.admit(url)?;
        if let (Some(_), Some(name)) = (&self.proxy, url.domain()) {
            // Behind a proxy, outside names often cannot be looked up at all.
            let refusal = self.addresses.look_up(name).await.err().filter(|error| error.kind() == ErrorKind::Refused);
            refusal.map_or(Ok(()), Err)?;
        }
        let client = self.client.get_or_try_init(|| async { self.build_client() }).await?;
        let mut request = client.get(url.clone()).header(ACCEPT_ENCODING, "gzip");
        for header in self.headers.iter().filter(|header| with_secrets && header.origin.origin() == url.origin()) {
            let value = [&header.prefix, ctx.secret(&header.secret).await?.expose()].concat();
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                bad_setting(format!("the secret `{}` has characters that no header can", header.secret))
            })?;
            value.set_sensitive(true);
            request = request.header(&header.name, value);
        }
        request.send().await.map_err(Error::from_any)
    }

    fn build_client(&self) -> Result<Client> {
        let builder = Client::builder().user_agent(concat!("hermes/", env!("CARGO_PKG_VERSION")));
        let builder = builder.redirect(redirect::Policy::none()).no_proxy();
        let builder = match &self.proxy {
            Some(proxy) => builder.proxy(proxy.clone()),
            None => builder.dns_resolver(self.addresses.clone()),
        };
        builder.build().map_err(|error| Error::new(ErrorKind::Config, error))
    }

    async fn page(&self, url: Url, response: Response, ctx: &Context) -> Result<Page> {
        let status = response.status();
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let body = body::read(response, self.max_bytes, ctx).await;
        let kind = match status.as_u16() {
            200..300 => return body.map(|(content_type, text)| Page { url: url.into(), content_type, text }),
            401 => ErrorKind::Unauthorized,
            429 => ErrorKind::RateLimited,
            408 | 500.. => ErrorKind::Transient,
            _ => ErrorKind::Permanent,
        };
        let (_, text) = body.unwrap_or_default();
        let quote = &text[..text.floor_char_boundary(QUOTED_BYTES)];
        let error = Error::new(kind, format!("{url} answered {status}. {quote}").trim_end());
        Err(seconds.map(Duration::from_secs).into_iter().fold(error, Error::with_retry_after))
    }
}

impl IntoTools for Fetch {
    fn into_tools(self) -> Vec<Arc<dyn Tool>> {
        let hosts = suggest::list(self.hosts.iter().map(HostPattern::to_string));
        let description = format!("Gets a web page or other text. HTML is made readable. The hosts are {hosts}.");
        BuiltIn::new(self.name.clone(), description, &Arc::new(self), Self::fetch).idempotent(true).into_tools()
    }
}

fn parse(url: &str) -> Result<Url> {
    if url.len() > LONGEST_URL {
        return Err(bad_input(format!("a URL has at most {LONGEST_URL} bytes")));
    }
    Url::parse(url).map_err(|error| bad_input(format!("`{url}` is not a URL such as `https://example.com/`: {error}")))
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
