//! Calls an agent over gRPC.

use std::error::Error as _;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fmt, iter};

use async_trait::async_trait;
use axum::http::uri::PathAndQuery;
use prost::Message;
use tonic::metadata::MetadataMap;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Code, ConnectError, Extensions, Request, Status};
use tonic_prost::ProstCodec;

use super::proto::{self, Card, DescribeRequest, Envelope};
use crate::content::Content;
use crate::context::Context;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::transport::agent::RemoteAgent;
use crate::transport::bearer::Bearer;
use crate::transport::contract::Transport;
use crate::transport::description::Description;
use crate::transport::json::max_json_bytes;
use crate::transport::trace::TRACEPARENT;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// TCP's own, since gRPC servers close a connection that pings more often than every 5 minutes.
const KEEPALIVE: Duration = Duration::from_secs(15);

/// An agent behind the gRPC service `hermes.v1.Agent`.
pub type GrpcAgent = RemoteAgent<Grpc>;

/// The transport of a [`GrpcAgent`].
#[derive(Clone)]
pub struct Grpc {
    endpoint: Endpoint,
    tls: Option<ClientTlsConfig>,
    bearer: Bearer,
    /// Made at the first call, since it needs an executor.
    channel: Arc<OnceLock<Result<Channel>>>,
}

impl GrpcAgent {
    /// The agent at `HOST:PORT`, or with TLS at `https://HOST:PORT`. It connects when it is first called.
    pub fn new(name: impl Into<Name>, endpoint: &str) -> Result<Self> {
        let name = name.into();
        let uri = if endpoint.contains("://") { endpoint.into() } else { format!("http://{endpoint}") };
        let usable = |endpoint: &Endpoint| {
            matches!(endpoint.uri().scheme_str(), Some("http" | "https")) && endpoint.uri().path() == "/"
        };
        let endpoint = Endpoint::from_shared(uri).ok().filter(usable).ok_or_else(|| {
            let message = format!("the endpoint of `{name}` is not like `127.0.0.1:9001` or `https://HOST:9001`");
            Error::new(ErrorKind::Config, message)
        })?;
        let tls = (endpoint.uri().scheme_str() == Some("https")).then(|| ClientTlsConfig::new().with_native_roots());
        let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT).tcp_keepalive(Some(KEEPALIVE));
        Ok(Self::over(name, Grpc { endpoint, tls, bearer: Bearer::default(), channel: Arc::default() }))
    }

    /// Sends `token` as a bearer token.
    pub fn token(mut self, token: impl AsRef<str>) -> Result<Self> {
        self.transport.bearer = Bearer::new(token.as_ref())?;
        Ok(self)
    }

    /// Trusts the authorities in `pem`, in place of the system's.
    pub fn trust(mut self, pem: impl AsRef<[u8]>) -> Result<Self> {
        let grpc = &mut self.transport;
        if grpc.tls.is_none() {
            return Err(Error::new(
                ErrorKind::Config,
                format!("{grpc} has no TLS: begin the endpoint with `https://`"),
            ));
        }
        grpc.tls = Some(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)));
        grpc.channel = Arc::default();
        Ok(self)
    }
}

#[async_trait]
impl Transport for Grpc {
    async fn send(&self, request: &MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope> {
        let call = self.request(Envelope::new(request)?, request.metadata[TRACEPARENT].as_str());
        let reply: Envelope = self.call(proto::SEND, call, max_json_bytes(ctx.0.max_content_bytes())).await?;
        let unreadable = |error| Error::permanent(error).context(format_args!("the reply of {self}")).doubted();
        reply.into_reply(request).map_err(unreadable)
    }

    async fn describe(&self, recipient: &str) -> Result<Description> {
        let request = self.request(DescribeRequest { recipient: recipient.into() }, None);
        let card: Card = self.call(proto::DESCRIBE, request, Description::MAX_BYTES).await?;
        Description::read(card.json.as_bytes())
    }

    async fn cancel(&self, request: &MessageEnvelope) -> Result<()> {
        let order = Envelope::new(&MessageEnvelope { content: Content::default(), ..request.clone() })?;
        self.call(proto::CANCEL, self.request(order, None), Description::MAX_BYTES).await
    }
}

impl Grpc {
    fn request<I>(&self, message: I, traceparent: Option<&str>) -> Request<I> {
        Request::from_parts(MetadataMap::from_headers(self.bearer.headers(traceparent)), Extensions::new(), message)
    }

    async fn call<I, O>(&self, method: &'static str, request: Request<I>, max_bytes: usize) -> Result<O>
    where
        I: Message + 'static,
        O: Message + Default + 'static,
    {
        let channel = self.channel.get_or_init(|| self.open()).clone()?;
        let mut client = tonic::client::Grpc::new(channel).max_decoding_message_size(max_bytes);
        let unreachable =
            |error| Error::new(ErrorKind::Unreachable, error).context(format_args!("cannot reach {self}"));
        client.ready().await.map_err(unreachable)?;
        let response = client.unary(request, PathAndQuery::from_static(method), ProstCodec::new()).await;
        Ok(response.map_err(|status| self.failure(&status))?.into_inner())
    }

    fn open(&self) -> Result<Channel> {
        let endpoint = self.tls.iter().cloned().try_fold(self.endpoint.clone(), Endpoint::tls_config);
        Ok(endpoint.map_err(|error| Error::new(ErrorKind::Config, error).context("cannot set up TLS"))?.connect_lazy())
    }

    fn failure(&self, status: &Status) -> Error {
        let causes = || iter::successors(status.source(), |&cause| cause.source());
        if causes().any(|cause| cause.is::<ConnectError>()) {
            let cause = causes().last().map(ToString::to_string).unwrap_or_default();
            return Error::new(ErrorKind::Unreachable, format!("cannot reach {self}: {cause}"));
        }
        let kind = match status.code() {
            Code::Unauthenticated | Code::PermissionDenied => ErrorKind::Refused,
            Code::InvalidArgument => ErrorKind::BadInput,
            Code::NotFound => ErrorKind::UnknownRecipient,
            Code::AlreadyExists => ErrorKind::Conflict,
            Code::Unimplemented | Code::FailedPrecondition => ErrorKind::Permanent,
            Code::OutOfRange => ErrorKind::Limit,
            // Even UNAVAILABLE and RESOURCE_EXHAUSTED are also given after a handler has run.
            _ => ErrorKind::ConnectionLost,
        };
        let words = self.bearer.quote(status.message(), &[]);
        let error = Error::new(kind, format!("{self} gave the status {:?}: {words}", status.code()));
        // It may be the reply that was too large.
        if kind == ErrorKind::Limit { error.doubted() } else { error }
    }
}

/// The endpoint without its user or password.
impl fmt::Display for Grpc {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let authority = self.endpoint.uri().authority().map(|authority| authority.as_str()).unwrap_or_default();
        f.write_str(authority.rsplit('@').next().unwrap_or_default())
    }
}
