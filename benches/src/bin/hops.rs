//! A call to an agent over HTTP, beside a bare reqwest and axum echo. Both ends are in this process.

use axum::Json;
use axum::serve::ListenerExt;
use hermes::prelude::*;
use hermes::serve::{Expose, Token, listen};
use hermes::transport::HttpAgent;
use hermes_benches::{compare, payload, rate};
use tokio::net::TcpListener;

struct Echo;

#[agent(name = "echo")]
impl Echo {
    async fn process(&self, input: Content) -> Result<Content> {
        Ok(input)
    }
}

async fn hermes(callers: usize) -> Result<f64> {
    let (listener, token) = (TcpListener::bind("127.0.0.1:0").await?, Token::generate());
    let agent =
        HttpAgent::new("echo", &format!("http://{}/call/echo", listener.local_addr()?))?.token(token.reveal())?;
    let expose = Expose::new(Runtime::builder().agent(Echo).in_memory()?, ["echo"])?.token(token);
    tokio::spawn(listen(listener, expose.router(), std::future::pending()));

    let caller = Runtime::builder().agent(agent).in_memory()?;
    let hop = move || {
        let reply = caller.run_once("echo", payload());
        async { assert_eq!(reply.await.expect("the agent answers").content["n"], 0) }
    };
    Ok(rate(callers, hop).await)
}

async fn bare(callers: usize) -> Result<f64> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = reqwest::Url::parse(&format!("http://{}/", listener.local_addr()?)).map_err(Error::permanent)?;
    let echo = axum::Router::new().route("/", axum::routing::post(async |body: Json<Value>| body));
    tokio::spawn(axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), echo).into_future());

    let client = reqwest::Client::builder().no_proxy().build().map_err(Error::permanent)?;
    let hop = move || {
        let response = client.post(url.clone()).json(&payload()).send();
        async { assert_eq!(response.await.expect("it answers").json::<Value>().await.expect("with JSON")["n"], 0) }
    };
    Ok(rate(callers, hop).await)
}

#[tokio::main]
async fn main() -> Result<()> {
    for callers in [1, 64] {
        let what = format!("HTTP hop, {callers} at once");
        compare(&what, "hops/s", hermes(callers).await?, "bare reqwest and axum", bare(callers).await?);
    }
    Ok(())
}
