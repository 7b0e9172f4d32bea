//! The MCP server's settings, and the two ways to serve it.

use std::io::BufRead;
use std::sync::Arc;

use axum::Router;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncWriteExt, DuplexStream};

use super::handler::{Catalog, Handler};
use super::http;
use crate::error::{Error, ErrorKind, Result};
use crate::serve::remote::{Expose, Sender};

/// An MCP server whose tools are the agents, flows and tools of an [`Expose`].
///
/// Each call is a run of its own, which the client's cancellation cancels.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mcp {
    catalog: Catalog,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Mcp {
    /// Offers all that is exposed, and nothing else.
    pub fn new(expose: Expose) -> Self {
        Self { catalog: Catalog::new(expose), hosts: Vec::new(), origins: Vec::new() }
    }

    /// Tells clients that a tool changes nothing, or all that fit a pattern. It is an error if none fits.
    pub fn read_only(mut self, tools: impl AsRef<str>) -> Result<Self> {
        self.catalog.mark_read_only(tools.as_ref())?;
        Ok(self)
    }

    /// Answers HTTP requests for this host too, beside `localhost` and the loopback addresses.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Answers HTTP requests that name this origin, such as `https://app.example.com:443`.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Streamable HTTP at `/mcp`, to serve with [`listen`](crate::serve::listen) or to nest in an application's own
    /// router. It admits the senders that the [`Expose`] does.
    pub fn router(self) -> Router {
        http::router(Arc::new(self.catalog), self.hosts, self.origins)
    }

    /// Serves the client that started this process, as the sender `mcp_client`, until standard input ends.
    ///
    /// Nothing else may write to standard output meanwhile. Dropping the future cancels the calls in hand.
    pub async fn stdio(self) -> Result<()> {
        let (input, output) = (detached_stdin(), tokio::io::stdout());
        let limit = self.catalog.expose.max_request_bytes();
        let handler = Handler::for_one(Arc::new(self.catalog), Sender::named("mcp_client"));
        match handler.serve(AsyncRwTransport::new(input, output).with_max_line_length(limit)).await {
            Ok(session) => session.waiting().await.map(drop).map_err(|error| Error::new(ErrorKind::Panic, error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::new(ErrorKind::BadInput, error).context("the MCP client's handshake failed")),
        }
    }
}

/// tokio's own would keep the async runtime from ending for as long as the input is open.
fn detached_stdin() -> DuplexStream {
    let ((mut writer, reader), executor) = (tokio::io::duplex(64 << 10), tokio::runtime::Handle::current());
    std::thread::spawn(move || {
        let mut stdin = std::io::stdin().lock();
        while let Ok(bytes @ [_, ..]) = stdin.fill_buf()
            && let Ok(written) = executor.block_on(writer.write(bytes))
        {
            stdin.consume(written);
        }
    });
    reader
}
