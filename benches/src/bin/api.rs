//! How much of the library's durable rate `POST /tasks` keeps.
//!
//! The client shares the machine, so it writes prepared bytes to a socket and costs as little as it can.

use std::net::SocketAddr;
use std::sync::Arc;

use hermes::prelude::*;
use hermes::serve::Api;
use hermes_benches::{compare, payload, rate};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;

struct Echo;

#[agent(name = "echo")]
impl Echo {
    async fn process(&self, input: Content) -> Result<Content> {
        Ok(input)
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    for callers in [1, 64] {
        let library = on_new_store(async |runtime| Ok(in_process(runtime, callers).await)).await?;
        let posted = on_new_store(async |runtime| over_http(runtime, callers).await).await?;
        compare(&format!("POST /tasks, {callers} callers"), "runs/s", posted, "runtime.start", library);
    }
    Ok(())
}

async fn on_new_store(measure: impl AsyncFnOnce(Runtime) -> Result<f64>) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let runtime = Runtime::builder().agent(Echo).open(folder.path().join("bench.db").to_string_lossy()).await?;
    let rate = measure(runtime.clone()).await?;
    runtime.shutdown().await.map(|()| rate)
}

async fn in_process(runtime: Runtime, callers: usize) -> f64 {
    rate(callers, move || {
        let start = runtime.start("echo", payload());
        async { _ = start.await.expect("the run is accepted") }
    })
    .await
}

async fn over_http(runtime: Runtime, callers: usize) -> Result<f64> {
    let (api, listener) = (Api::new(runtime), TcpListener::bind("127.0.0.1:0").await?);
    let (address, token) = (listener.local_addr()?, api.required_token().expect("the default").reveal());
    let body = json!({ "flow": "echo", "input": payload() }).to_string();
    let head = format!("Host: {address}\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", body.len());
    let request: Arc<str> = format!("POST /tasks HTTP/1.1\r\n{head}\r\n\r\n{body}").into();
    let server = tokio::spawn(api.serve(listener, std::future::pending()));

    let idle = Arc::new(Mutex::new(try_join_all((0..callers).map(|_| connect(address))).await?));
    let post = move || {
        let (idle, request) = (idle.clone(), request.clone());
        async move {
            let mut connection = idle.lock().await.pop().expect("each caller has one");
            let mut reply = Vec::new();
            connection.write_all(request.as_bytes()).await.expect("the server listens");
            connection.read_until(b'}', &mut reply).await.expect("the server answers");
            assert!(reply.starts_with(b"HTTP/1.1 202"), "{}", String::from_utf8_lossy(&reply));
            idle.lock().await.push(connection);
        }
    };
    let rate = rate(callers, post).await;
    server.abort();
    Ok(rate)
}

async fn connect(address: SocketAddr) -> Result<BufReader<TcpStream>> {
    Ok(BufReader::new(TcpStream::connect(address).await?))
}
