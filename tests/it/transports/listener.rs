//! The accept loop.

use axum::Router;
use axum::body::Bytes;
use hermes::serve::listen;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};

use super::support::*;

#[tokio::test(start_paused = true)]
async fn a_client_that_stalls_is_dropped() {
    let address = serve(Router::new().fallback(async |body: Bytes| body)).await;
    for sent in ["", "P", "POST / HTTP/1.1\r\nhost: 127.0.0.1\r\nx", "POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\nab"] {
        let (mut client, mut answer) = (TcpStream::connect(address).await.unwrap(), Vec::new());
        client.write_all(sent.as_bytes()).await.unwrap();
        _ = client.read_to_end(&mut answer).await;
        assert!(!answer.starts_with(b"HTTP/1.1 200"), "{sent}");
    }
}

#[tokio::test]
async fn stopping_finishes_the_requests_in_hand() {
    let ((listener, address), (stop, stopped)) = (bind().await, oneshot::channel::<()>());
    let (arrived, mut arrivals) = mpsc::unbounded_channel();
    let handler = async move || {
        let (finish, finished) = oneshot::channel::<&str>();
        arrived.send(finish).unwrap();
        finished.await.unwrap()
    };
    let server = tokio::spawn(listen(listener, Router::new().fallback(handler), async { _ = stopped.await }));
    let mut client = TcpStream::connect(address).await.unwrap();
    client.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    let finish = arrivals.recv().await.unwrap();

    drop(stop);
    tokio::task::yield_now().await;
    assert!(!server.is_finished());
    finish.send("done").unwrap();

    let mut answer = String::new();
    client.read_to_string(&mut answer).await.unwrap();
    assert!(answer.ends_with("done"), "{answer}");
    server.await.unwrap();
}
