use std::time::{Duration, Instant};

use hermes::prelude::*;
use reqwest::{Method, Response};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use super::support::{Server, TOKEN, builder, column};

async fn follow(server: &Server, query: &str) -> Response {
    server.request(Method::GET, &format!("/tasks/r/events?{query}")).send().await.unwrap()
}

async fn messages(response: Response) -> Value {
    let text = response.text().await.unwrap();
    text.lines().filter_map(|line| line.strip_prefix("data: ")).map(|json| json.parse::<Value>().unwrap()).collect()
}

async fn seqs_from(server: &Server, seq: u32) -> Value {
    server.runtime.events_from("r", seq).map(|event| event.unwrap().seq).collect::<Vec<_>>().await.into()
}

#[tokio::test]
async fn events_stream_live_through_a_wait_until_the_run_has_finished() {
    let server = Server::of(builder()).await;
    server.park("r", "gated").await;

    let response = follow(&server, "").await;
    server.runtime.approve("r").await.unwrap();
    let events = messages(response).await;

    assert_eq!(column(&events, "seq"), seqs_from(&server, 0).await);
    assert_eq!(json!([events[0]["request_id"], events[0]["content"]]), json!(["r", { "n": 1 }]));
    assert_eq!(events.as_array().unwrap().last().unwrap()["status"], "SUCCESS");
}

#[tokio::test]
async fn a_stream_resumes_from_a_sequence_number() {
    let server = Server::of(builder()).await;
    server.runtime.run_once("echo", 1).id("r").await.unwrap();
    let after = |seq: u32| server.request(Method::GET, "/tasks/r/events?from=0").header("Last-Event-ID", seq).send();

    assert_eq!(column(&messages(follow(&server, "from=2").await).await, "seq"), json!([2, 3]));
    assert_eq!(column(&messages(after(2).await.unwrap()).await, "seq"), json!([3]));
    assert_eq!(after(3).await.unwrap().status(), 204);
    assert_eq!(after(u32::MAX).await.unwrap().status(), 204);
}

#[tokio::test]
async fn a_new_viewer_gets_the_last_50_events_and_then_a_batch_at_most_once_a_second() {
    let flow = (0..30).fold(Flow::new("long"), |flow, _| flow.then("echo")).then("gated");
    let server = Server::of(builder().flow(flow)).await;
    server.park("r", "long").await;
    let count = server.get("/tasks/r/outline").await["next"].as_u64().unwrap();

    let began = Instant::now();
    let mut response = follow(&server, "last=50&batch=true&content=false").await;
    let mut first = Vec::new();
    while !first.ends_with(b"\n\n") {
        first.extend(response.chunk().await.unwrap().unwrap());
    }
    server.runtime.approve("r").await.unwrap();
    let later = messages(response).await;

    let first: Value = String::from_utf8(first).unwrap().split_once("data: ").unwrap().1.parse().unwrap();
    assert_eq!(column(&first, "seq"), Value::from_iter(count - 50..count));
    assert_eq!(column(&first, "content"), json!(vec![(); 50]));
    assert_eq!(later[0][0]["seq"], count);
    assert!(began.elapsed() >= Duration::from_secs(later.as_array().unwrap().len() as u64));
}

#[tokio::test]
async fn a_websocket_gets_the_same_events_and_needs_the_token() {
    let server = Server::of(builder()).await;
    server.park("r", "gated").await;
    let connect = |token: &str| {
        let url = format!("{}/tasks/r/events?from=3", server.base.replace("http", "ws"));
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert("Sec-WebSocket-Protocol", format!("hermes, bearer.{token}").parse().unwrap());
        tokio_tungstenite::connect_async(request)
    };

    let refusal = connect("wrong").await.unwrap_err();
    let (socket, _) = connect(TOKEN).await.unwrap();
    server.runtime.approve("r").await.unwrap();
    let mut frames: Vec<_> = socket.take_while(|frame| std::future::ready(frame.is_ok())).collect().await;

    assert!(refusal.to_string().contains("401"), "{refusal}");
    assert!(matches!(frames.pop(), Some(Ok(Message::Close(Some(close)))) if u16::from(close.code) == 1000));
    let events = frames.into_iter().map(|frame| frame.unwrap().to_text().unwrap().parse::<Value>().unwrap()).collect();
    assert_eq!(column(&events, "seq"), seqs_from(&server, 3).await);
}

#[tokio::test]
async fn stopping_the_server_ends_its_streams_cleanly_and_leaves_the_runs() {
    let server = Server::of(builder()).await;
    server.park("r", "gated").await;
    let response = follow(&server, "").await;

    server.stop.send(()).unwrap();

    response.text().await.expect("the body ends, and is not cut off");
    server.serving.await.unwrap();
    assert_eq!(server.runtime.status("r").await.unwrap(), Status::Waiting);
}
