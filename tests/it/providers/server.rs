//! A loopback HTTP server that gives scripted replies, byte for byte, and keeps what it was sent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hermes::chat::{ChatRequest, ChatResponse, Delta, Message, ToolSpec};
use hermes::model::{Anthropic, Model, OpenAi};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

pub const KEY: &str = "sk-test-0123456789";

/// One scripted reply. Each piece is an HTTP chunk of its own, so the client reads it apart from the others.
#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    pieces: Vec<Vec<u8>>,
    dropped: bool,
}

impl Reply {
    pub fn raw(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: vec![("content-type", content_type.into())], pieces: vec![body.into()], dropped: false }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::raw(status, "application/json", body.to_string())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "error": { "message": message } }))
    }

    /// A whole chat completion.
    pub fn completion(message: Value, finish_reason: &str) -> Self {
        Self::json(200, json!({ "choices": [{ "message": message, "finish_reason": finish_reason }] }))
    }

    /// A whole answer in words, which both adapters can read.
    pub fn text(text: &str) -> Self {
        let choices = json!([{ "message": { "content": text }, "finish_reason": "stop" }]);
        let content = json!([{ "type": "text", "text": text }]);
        Self::json(200, json!({ "choices": choices, "content": content, "stop_reason": "end_turn" }))
    }

    /// A stream of exactly these events.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let body: String = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
        Self::raw(200, "text/event-stream", body)
    }

    /// A streamed chat completion.
    pub fn deltas(deltas: impl IntoIterator<Item = Value>, finish_reason: &str) -> Self {
        let events = deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
        let mut reply = Self::events(events.chain([json!({ "choices": [{ "finish_reason": finish_reason }] })]));
        reply.pieces.push("data: [DONE]\n\n".into());
        reply
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn byte_by_byte(self) -> Self {
        Self { pieces: self.pieces.concat().into_iter().map(|byte| vec![byte]).collect(), ..self }
    }

    /// Drops the connection before the body has ended.
    pub fn dropped(self) -> Self {
        Self { dropped: true, ..self }
    }

    fn bytes(&self) -> Vec<u8> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let fixed = "connection: close\r\ntransfer-encoding: chunked\r\n";
        let mut bytes = format!("HTTP/1.1 {} Scripted\r\n{fixed}{headers}\r\n", self.status).into_bytes();
        for piece in self.pieces.iter().filter(|piece| !piece.is_empty()) {
            bytes.extend_from_slice(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
        }
        if !self.dropped {
            bytes.extend(b"0\r\n\r\n");
        }
        bytes
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The path and the query.
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    task: JoinHandle<()>,
}

impl Server {
    /// Gives the replies in order, and then the last one for ever.
    pub async fn replying(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies: Vec<_> = replies.into_iter().collect();
        Self::answering(move |_| if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() }).await
    }

    pub async fn answering(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        let task = tokio::spawn(async move {
            loop {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let Some(request) = read_request(&mut socket).await else { continue };
                let reply = answer(&request);
                seen.lock().unwrap().push(request);
                // A client may hang up on a reply that it refuses.
                _ = socket.write_all(&reply.bytes()).await;
            }
        });
        Self { url, requests, task }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn last_body(&self) -> Value {
        self.requests().pop().expect("no request came").body
    }

    pub fn openai(&self) -> OpenAi {
        OpenAi::new(format!("{}/v1", self.url), "small").unwrap().api_key(KEY)
    }

    pub fn anthropic(&self) -> Anthropic {
        Anthropic::new(&self.url, "small").unwrap().api_key(KEY)
    }

    pub fn both(&self) -> [Arc<dyn Model>; 2] {
        [Arc::new(self.openai()), Arc::new(self.anthropic())]
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> Option<Request> {
    let mut lines = (&mut *socket).lines();
    let target = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
    let mut headers = HashMap::new();
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    socket.read_exact(&mut body).await.ok()?;
    Some(Request { target, headers, body: serde_json::from_slice(&body).ok()? })
}

pub fn ask(text: &str) -> ChatRequest {
    ChatRequest::new([Message::user(text)])
}

pub fn tool(name: &str) -> ToolSpec {
    ToolSpec::new(name, "", json!({ "type": "object" }))
}

/// What a stream's reader saw.
#[derive(Default)]
pub struct Seen {
    pub text: Vec<String>,
    pub reasoning: String,
}

pub async fn stream(model: &dyn Model, request: &ChatRequest) -> hermes::Result<(ChatResponse, Seen)> {
    let seen = Mutex::new(Seen::default());
    let sink = |delta: Delta<'_>| match delta {
        Delta::Text(text) => seen.lock().unwrap().text.push(text.into()),
        Delta::Reasoning(text) => seen.lock().unwrap().reasoning.push_str(text),
        other => panic!("unexpected {other:?}"),
    };
    let response = model.chat(request, Some(&sink)).await?;
    Ok((response, seen.into_inner().unwrap()))
}

/// The conversation that goes on from `response`, as it would be read back from a store.
pub fn after_restart(response: &ChatResponse) -> ChatRequest {
    let response: ChatResponse = serde_json::from_str(&serde_json::to_string(response).unwrap()).unwrap();
    let mut request = ChatRequest::new([Message::user("go"), response.message.clone()]);
    request.messages.extend(response.tool_calls().iter().map(|call| Message::tool_result(call.id.clone(), "done")));
    request
}
