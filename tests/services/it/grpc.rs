//! Calling and serving agents over gRPC.

use std::net::SocketAddr;

use hermes::prelude::*;
use hermes::serve::{Tls, listen_tls};
use hermes::testing::{ScriptedAgent, check_transport};
use hermes::transport::{GrpcAgent, HttpAgent};

use super::support::*;

fn agent_at(address: SocketAddr, name: &str) -> GrpcAgent {
    GrpcAgent::new(name, &address.to_string()).unwrap().token(TOKEN).unwrap()
}

#[tokio::test]
async fn grpc_keeps_the_contract_of_transports() {
    check_transport(async |subject| agent_at(serve(admitting(&subject).0.grpc_router()).await, subject.name)).await;
}

#[tokio::test]
async fn a_repeat_is_recognised_across_transports_on_one_port() {
    let pay = ScriptedAgent::new("pay");
    let expose = expose(&runtime_of(pay.clone()), "pay");
    let address = serve(expose.router().merge(expose.grpc_router())).await;
    let http = HttpAgent::new("pay", &format!("http://{address}/call/pay")).unwrap().token(TOKEN).unwrap();
    for caller in [runtime_of(http), runtime_of(agent_at(address, "pay"))] {
        assert_eq!(caller.run_once("pay", json!(1)).id("once").await.unwrap().content, json!(1));
    }
    assert_eq!(pay.calls(), 1);
}

#[tokio::test]
async fn a_wrong_token_is_refused() {
    let echo = ScriptedAgent::new("echo");
    let address = serve(expose(&runtime_of(echo.clone()), "echo").grpc_router()).await;
    for agent in
        [agent_at(address, "echo").token("guess").unwrap(), GrpcAgent::new("echo", &address.to_string()).unwrap()]
    {
        assert_eq!(agent.clone().fetch_card().await.unwrap_err().kind(), ErrorKind::Refused);
        assert_eq!(runtime_of(agent).run_once("echo", json!(1)).await.unwrap_err().kind(), ErrorKind::Refused);
    }
    assert_eq!(echo.calls(), 0);
}

#[tokio::test]
async fn a_refused_connection_is_retried_until_the_server_is_up() {
    let (socket, address) = reserve();
    let caller = runtime_of(agent_at(address, "echo"));
    let error = caller.run_once("echo", json!(1)).id("run").await.unwrap_err();
    assert_eq!((error.kind(), error.is_in_doubt()), (ErrorKind::Unreachable, false), "{error}");
    assert_eq!(caller.trace("run").await.unwrap().calls()[0].attempts, 4);

    let router = expose(&runtime_of(ScriptedAgent::new("echo")), "echo").grpc_router();
    tokio::spawn(hermes::serve::listen(socket.listen(16).unwrap(), router, std::future::pending()));
    assert_eq!(caller.resume("run").await.unwrap().content, json!(1));
}

#[tokio::test]
async fn a_lost_reply_is_in_doubt_unless_the_agent_is_idempotent() {
    for idempotent in [false, true] {
        let pay = ScriptedAgent::new("pay").reply(json!("paid"));
        let server = serve(expose(&runtime_of(pay.clone()), "pay").grpc_router()).await;
        let proxy = Proxy::to(server, first_reply_with("paid")).await;
        match runtime_of(agent_at(proxy.address, "pay").idempotent(idempotent)).run_once("pay", json!({})).await {
            Ok(reply) => assert!(idempotent && reply.content == json!("paid")),
            Err(error) => assert!(!idempotent && error.is_in_doubt(), "{error}"),
        }
        assert_eq!((proxy.cut(), pay.calls()), (1, 1));
    }
}

#[tokio::test]
async fn tls_reaches_only_a_server_that_is_trusted() {
    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let tls = Tls::from_pem(own.cert.pem(), own.signing_key.serialize_pem()).unwrap();
    let (echo, (listener, address)) = (ScriptedAgent::new("echo"), bind().await);
    let router = expose(&runtime_of(echo.clone()), "echo").grpc_router();
    tokio::spawn(listen_tls(listener, tls, router, std::future::pending()));

    let secure = GrpcAgent::new("echo", &format!("https://{address}")).unwrap().token(TOKEN).unwrap();
    let call = async |agent: GrpcAgent| runtime_of(agent).run_once("echo", json!(1)).await;
    assert_eq!(call(secure.clone().trust(own.cert.pem()).unwrap()).await.unwrap().content, json!(1));
    let error = call(secure.trust(other.cert.pem()).unwrap()).await.unwrap_err();
    assert!(error.message().contains("certificate") && !error.is_in_doubt(), "{error}");
    call(agent_at(address, "echo")).await.unwrap_err();
    assert_eq!(echo.calls(), 1);

    assert_eq!(Tls::from_pem(own.cert.pem(), other.signing_key.serialize_pem()).unwrap_err().kind(), ErrorKind::Config);
    assert_eq!(agent_at(address, "echo").trust(own.cert.pem()).unwrap_err().kind(), ErrorKind::Config);
}

#[test]
fn a_bad_endpoint_is_refused() {
    for endpoint in ["", "ftp://127.0.0.1:1", "127.0.0.1:1/path", "two words"] {
        assert_eq!(GrpcAgent::new("far", endpoint).unwrap_err().kind(), ErrorKind::Config, "{endpoint}");
    }
}
