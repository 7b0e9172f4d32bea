//! Servers, callers, and a proxy that breaks connections.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use hermes::prelude::*;
use hermes::serve::{Expose, Sender, Token, listen};
use hermes::testing::Subject;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

pub const TOKEN: &str = "open-sesame";

pub async fn bind() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// An address that refuses connections, and is nobody else's for as long as the socket lives.
pub fn reserve() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// Serves until the test ends.
pub async fn serve(router: Router) -> SocketAddr {
    let (listener, address) = bind().await;
    tokio::spawn(listen(listener, router, std::future::pending()));
    address
}

pub fn expose(runtime: &Runtime, name: &str) -> Expose {
    Expose::new(runtime.clone(), [name]).unwrap().token(Token::new(TOKEN).unwrap())
}

/// What the suite asks to have served, and who its caller is.
pub fn admitting(subject: &Subject) -> (Expose, Sender) {
    let sender = subject.tenants.iter().copied().fold(Sender::new(subject.sender).unwrap(), Sender::tenant);
    let expose = Expose::new(subject.runtime.clone(), &subject.exposed).unwrap();
    (expose.sender(sender.clone(), Token::new(TOKEN).unwrap()), sender)
}

/// A runtime of one agent, which is retried three times without delay.
pub fn runtime_of(agent: impl Agent) -> Runtime {
    Runtime::builder().agent(agent).retry(RetryPolicy::retries(3).delay(Duration::from_millis(1))).in_memory().unwrap()
}

/// Passes bytes both ways, and closes both sides in place of passing those that `cuts` picks.
#[derive(Clone)]
pub struct Proxy {
    pub address: SocketAddr,
    cut: Arc<AtomicUsize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Request,
    Reply,
}

type Cuts = Arc<Mutex<dyn FnMut(Way, &[u8]) -> bool + Send>>;

impl Proxy {
    pub async fn to(server: SocketAddr, cuts: impl FnMut(Way, &[u8]) -> bool + Send + 'static) -> Self {
        let (listener, address) = bind().await;
        let (proxy, cuts): (_, Cuts) = (Self { address, cut: Arc::default() }, Arc::new(Mutex::new(cuts)));
        let own = proxy.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(own.clone().relay(client, server, cuts.clone()));
            }
        });
        proxy
    }

    /// How many connections it has cut.
    pub fn cut(&self) -> usize {
        self.cut.load(SeqCst)
    }

    async fn relay(self, client: TcpStream, server: SocketAddr, cuts: Cuts) -> std::io::Result<()> {
        let server = TcpStream::connect(server).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
        tokio::select! {
            ended = self.pass(Way::Request, from_client, to_server, &cuts) => ended,
            ended = self.pass(Way::Reply, from_server, to_client, &cuts) => ended,
        }
    }

    async fn pass(
        &self,
        way: Way,
        mut from: OwnedReadHalf,
        mut to: OwnedWriteHalf,
        cuts: &Cuts,
    ) -> std::io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while let read @ 1.. = from.read(&mut buffer).await? {
            if cuts.lock().unwrap()(way, &buffer[..read]) {
                self.cut.fetch_add(1, SeqCst);
                break;
            }
            to.write_all(&buffer[..read]).await?;
        }
        Ok(())
    }
}

/// Cuts the first reply that holds `text`.
pub fn first_reply_with(text: &'static str) -> impl FnMut(Way, &[u8]) -> bool + Send {
    let mut armed = true;
    move |way, bytes| way == Way::Reply && String::from_utf8_lossy(bytes).contains(text) && std::mem::take(&mut armed)
}
