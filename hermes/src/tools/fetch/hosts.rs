//! The patterns of the allowlist.

use std::fmt;

use reqwest::Url;

use crate::error::Result;
use crate::tools::built_in::bad_setting;

pub(super) struct HostPattern {
    host: Host,
    /// With none, only a scheme's own port.
    port: Option<u16>,
}

enum Host {
    Any,
    Beneath(String),
    Exactly(String),
}

impl HostPattern {
    pub fn parse(pattern: &str) -> Result<Self> {
        let wrong = || {
            let forms = "`example.com`, `*.example.com` or `*`, with `:8080` after it for another port";
            bad_setting(format!("`{pattern}` is not a host: write {forms}"))
        };
        let (host, port) = match pattern.rsplit_once(':').filter(|_| !pattern.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| wrong())?)),
            None => (pattern, None),
        };
        // Read as a URL's host is, so that case, Unicode and the spellings of an address compare equal.
        let normal = |host: &str| {
            let is_bare =
                !host.contains(['*', '/', '\\', '@', '?', '#']) && (host.ends_with(']') || !host.contains(':'));
            let url = Url::parse(&format!("http://{host}")).ok().filter(|_| is_bare).ok_or_else(wrong)?;
            Result::<_>::Ok(host_of(&url).to_owned())
        };
        let host = match host.strip_prefix("*.") {
            _ if host == "*" => Host::Any,
            Some(parent) => Host::Beneath(normal(parent)?),
            None => Host::Exactly(normal(host)?),
        };
        Ok(Self { host, port })
    }

    pub fn matches(&self, url: &Url) -> bool {
        let port = if self.port.is_some() { url.port_or_known_default() } else { url.port() };
        port == self.port
            && match &self.host {
                Host::Any => true,
                Host::Beneath(parent) => host_of(url).strip_suffix(parent).is_some_and(|rest| rest.ends_with('.')),
                Host::Exactly(host) => host_of(url) == host,
            }
    }
}

pub(super) fn host_of(url: &Url) -> &str {
    let host = url.host_str().unwrap_or_default();
    host.strip_suffix('.').unwrap_or(host)
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.host {
            Host::Any => f.write_str("*")?,
            Host::Beneath(parent) => write!(f, "*.{parent}")?,
            Host::Exactly(host) => f.write_str(host)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}
