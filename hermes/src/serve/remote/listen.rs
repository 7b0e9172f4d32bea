//! The accept loop of every listener that speaks HTTP.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::map_request;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::patience::{Client, PATIENCE, limit_body_time};

const MAX_CONNECTIONS: usize = 4096;
/// A gRPC client sends all its requests on one connection.
#[cfg(feature = "grpc")]
const MAX_STREAMS: u32 = 10_000;
const MAX_HEAD_BYTES: usize = 64 << 10;
const GRACE: Duration = Duration::from_secs(5);
/// Accepting fails when the process is out of files, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves `router` until `stop` ends, and then gives the requests in hand 5 seconds to finish.
///
/// It holds 4,096 connections, and further ones wait. A client has 30 seconds to send a request's head, to begin
/// its next request and to read more of a reply, and 2 minutes to send a body. Dropping the future closes every
/// connection at once, except a WebSocket, which belongs to its handler.
pub async fn listen(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    listen_through(listener, |stream| async { Ok(stream) }, router, stop).await;
}

/// As [`listen`], with a `handshake` such as TLS's before each connection is served.
pub(crate) async fn listen_through<S, F>(
    listener: TcpListener,
    handshake: impl Fn(TcpStream) -> F,
    router: Router,
    stop: impl Future<Output = ()>,
) where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = io::Result<S>> + Send + 'static,
{
    // Giving the state builds each handler's service now, and not for every request.
    let router = router.layer(map_request(limit_body_time)).with_state(());
    let (seats, stopping) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), watch::Sender::new(()));
    let (mut connections, mut stop) = (JoinSet::new(), pin!(stop));
    loop {
        let (stream, seat) = tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => continue,
            accepted = accept(&listener, &seats) => accepted,
        };
        let (stream, router, stopping) = (timeout(PATIENCE, handshake(stream)), router.clone(), stopping.subscribe());
        connections.spawn(async move {
            match stream.await.unwrap_or_else(|late| Err(late.into())) {
                Ok(stream) => converse(Client::new(stream, seat), router, stopping).await,
                Err(error) => tracing::debug!(%error, "a handshake failed"),
            }
        });
    }
    drop((listener, stopping));
    _ = timeout(GRACE, async { while connections.join_next().await.is_some() {} }).await;
}

async fn accept(listener: &TcpListener, seats: &Arc<Semaphore>) -> (TcpStream, OwnedSemaphorePermit) {
    let seat = seats.clone().acquire_owned().await.expect("the semaphore is never closed");
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                _ = stream.set_nodelay(true);
                return (stream, seat);
            }
            Err(error) => tracing::warn!(%error, "cannot accept a connection"),
        }
        sleep(ACCEPT_PAUSE).await;
    }
}

async fn converse<S>(client: Client<S>, router: Router, mut stopping: watch::Receiver<()>)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    #[cfg(feature = "grpc")]
    http.http2().timer(TokioTimer::new()).keep_alive_interval(PATIENCE).max_concurrent_streams(MAX_STREAMS);
    let mut connection =
        pin!(http.serve_connection_with_upgrades(TokioIo::new(client), TowerToHyperService::new(router)));
    let ended = tokio::select! {
        ended = &mut connection => ended,
        _ = stopping.changed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "a connection ended early");
    }
}
