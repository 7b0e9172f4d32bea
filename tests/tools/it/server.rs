//! A loopback HTTP server that sends exactly the bytes that a test gives it.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

pub struct Server {
    /// As `127.0.0.1:port`.
    pub host: String,
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` is given each request's head.
    pub async fn start(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let seen = requests.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (mut stream, mut head) = (BufReader::new(stream), String::new());
                while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
                let response = answer(&head);
                seen.lock().unwrap().push(head);
                _ = stream.write_all(&response).await;
            }
        });
        Self { host: address.to_string(), port: address.port(), requests }
    }

    pub async fn always(response: Vec<u8>) -> Self {
        Self::start(move |_| response.clone()).await
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.host)
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// It states no length, so a client finds out only by reading.
pub fn response(status: u16, header: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{header}\r\n\r\n").as_bytes(), body.as_ref()].concat()
}

pub fn text(body: &str) -> Vec<u8> {
    response(200, "content-type: text/plain", body)
}

pub fn redirect(to: &str) -> Vec<u8> {
    response(302, &format!("location: {to}"), "")
}
