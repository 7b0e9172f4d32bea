use hermes::prelude::*;
use hermes::serve::{Api, listen};
use reqwest::Method;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::support::{Server, TOKEN, assert_refused, builder, client, send};

#[tokio::test]
async fn every_route_but_health_and_the_page_needs_the_token() {
    let server = Server::of(builder()).await;
    let document = server.get("/openapi.json").await;
    let paths = document["paths"].as_object().unwrap();

    assert!(paths.len() > 15);
    for (path, methods) in paths.iter().filter(|(path, _)| *path != "/health") {
        for method in methods.as_object().unwrap().keys() {
            let request = || server.bare(method.to_uppercase().parse().unwrap(), path);
            assert_refused(send(request()).await, 401, "Authorization: Bearer");
            assert_refused(send(request().bearer_auth("test-tokem")).await, 401, "not this server's token");
        }
    }
    assert_eq!(send(server.bare(Method::GET, &format!("/tasks?token={TOKEN}"))).await.0, 401);
    assert_eq!(send(server.bare(Method::GET, "/health")).await.0, 200);
    assert_eq!(send(server.bare(Method::GET, "/")).await.0, 200);
}

#[tokio::test]
async fn each_api_has_a_token_of_its_own_unless_told_otherwise() {
    let runtime = builder().in_memory().unwrap();
    let (one, other) = (Api::new(runtime.clone()), Api::new(runtime.clone()));
    let open = Server::with(runtime, Api::without_token).await;

    assert_ne!(one.required_token().unwrap().reveal(), other.required_token().unwrap().reveal());
    assert_eq!(send(open.bare(Method::GET, "/tasks")).await.0, 200);
}

#[tokio::test]
async fn only_known_host_names_are_answered() {
    let server = Server::with(builder().in_memory().unwrap(), |api| api.allow_host("agents.test")).await;
    let as_host = |host| send(server.request(Method::GET, "/tasks").header("Host", host));

    for host in ["localhost:1", "[::1]:1", "Agents.test"] {
        assert_eq!(as_host(host).await.0, 200, "{host}");
    }
    for host in ["other.test", "localhost.other.test", "127.0.0.1.other.test", "agents.test.other.test"] {
        assert_refused(as_host(host).await, 403, host);
    }
}

#[tokio::test]
async fn only_its_own_pages_and_allowed_origins_may_call() {
    let server = Server::with(builder().in_memory().unwrap(), |api| api.allow_origin("https://app.test")).await;
    let from = |origin: &str| server.request(Method::GET, "/tasks").header("Origin", origin);

    let preflight = server.bare(Method::OPTIONS, "/tasks").header("Origin", "https://app.test").send().await.unwrap();

    assert_eq!(preflight.status(), 204);
    assert_eq!(preflight.headers()["access-control-allow-origin"], "https://app.test");
    assert_eq!(send(from(&server.base)).await.0, 200);
    assert_eq!(send(from("https://app.test")).await.0, 200);
    for origin in ["https://other.test", "http://app.test", "http://127.0.0.1:1", "null"] {
        assert_refused(send(from(origin)).await, 403, origin);
    }
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_whether_or_not_it_says_its_length() {
    let server = Server::with(builder().in_memory().unwrap(), |api| api.max_body_bytes(100)).await;
    let chunked = format!("Transfer-Encoding: chunked\r\n\r\n65\r\n{}\r\n0\r\n\r\n", " ".repeat(101));
    for rest in ["Content-Length: 1000000000\r\n\r\n", &chunked] {
        let mut stream = TcpStream::connect(server.base.trim_start_matches("http://")).await.unwrap();
        let head = format!("POST /tasks HTTP/1.1\r\nConnection: close\r\nAuthorization: Bearer {TOKEN}\r\n{rest}");
        stream.write_all(head.as_bytes()).await.unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();

        assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("`max_body_bytes` of 100"), "{reply}");
    }
}

#[tokio::test]
async fn the_page_may_load_nothing_from_elsewhere_and_cannot_be_framed() {
    let server = Server::of(builder()).await;

    let page = server.bare(Method::GET, "/").send().await.unwrap();
    let again = server.bare(Method::GET, "/").header("If-None-Match", &page.headers()["etag"]);

    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{policy}");
    assert!(!policy.contains("unsafe") && !policy.contains("http"), "{policy}");
    assert_eq!(send(again).await.0, 304);
}

#[tokio::test]
async fn it_works_under_a_prefix_and_guards_only_its_own_routes() {
    let runtime = builder().in_memory().unwrap();
    runtime.run_once("echo", 1).id("r").await.unwrap();
    let api = Api::new(runtime);
    let token = api.required_token().unwrap().reveal().to_owned();
    let app = axum::Router::new()
        .route("/own", axum::routing::get(async || "mine"))
        .nest_service("/service", api.clone().router())
        .nest("/teams/{team}", api.router());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(listen(listener, app, std::future::pending()));
    let get = |path: &str| client().get(format!("{base}{path}"));

    for open in ["/own", "/service", "/service/", "/service/health", "/teams/a", "/teams/a/health"] {
        assert_eq!(send(get(open)).await.0, 200, "{open}");
    }
    for guarded in ["/service/tasks/r", "/teams/a/tasks/r"] {
        assert_eq!(send(get(guarded)).await.0, 401);
        assert_eq!(send(get(guarded).bearer_auth(&token)).await.1["output"], json!(1));
    }
}
