use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hermes::SecretSource;
use hermes::prelude::*;
use hermes::tools::Fetch;

use crate::server::{Server, redirect, response, text};
use crate::support::{SECRET, call, fails, runtime};

fn reaching(servers: &[&Server]) -> Fetch {
    let fetch = Fetch::new().address("127.0.0.1").unwrap();
    servers.iter().fold(fetch, |fetch, server| fetch.host(&server.host).unwrap())
}

async fn get(fetch: Fetch, url: &str) -> Result<Value> {
    call(&runtime(fetch), "fetch", json!({ "url": url })).await
}

async fn served(response: Vec<u8>) -> Result<Value> {
    let server = Server::always(response).await;
    Ok(get(reaching(&[&server]).max_bytes(1 << 20), &server.url()).await?["text"].take())
}

fn gzipped(body: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(body.as_bytes()).unwrap();
    response(200, "content-encoding: gzip", encoder.finish().unwrap())
}

#[tokio::test]
async fn a_listed_name_is_refused_when_it_resolves_to_loopback() {
    let server = Server::always(text("inside")).await;
    let host = format!("localhost:{}", server.port);
    let listed = || Fetch::new().host(&host).unwrap();

    fails(get(listed(), &format!("http://{host}/")).await, ErrorKind::Refused, "`addresses`");
    assert!(server.requests().is_empty());

    let allowed = listed().address("127.0.0.1").unwrap().address("::1").unwrap();
    assert_eq!(get(allowed, &format!("http://{host}/")).await.unwrap()["text"], "inside");
}

#[tokio::test]
async fn every_redirect_is_checked() {
    let inner = Server::always(text("inside")).await;
    let outer = Server::always(redirect(&inner.url())).await;
    fails(get(reaching(&[&outer]), &outer.url()).await, ErrorKind::Refused, "`hosts`");

    let unlisted = tokio::net::TcpListener::bind("127.0.0.2:0").await.unwrap();
    let host = unlisted.local_addr().unwrap().to_string();
    let aside = Server::always(redirect(&format!("http://{host}/"))).await;
    fails(get(reaching(&[&aside]).host(&host).unwrap(), &aside.url()).await, ErrorKind::Refused, "`addresses`");
    assert!(inner.requests().is_empty());

    let page = get(reaching(&[&outer, &inner]), &outer.url()).await.unwrap();
    assert_eq!(page, json!({ "url": inner.url(), "content_type": "text/plain", "text": "inside" }));
    fails(served(redirect("/again")).await, ErrorKind::Limit, "more than 10");
    fails(served(redirect("file:///nothing")).await, ErrorKind::BadInput, "`http`");
}

#[tokio::test]
async fn a_proxy_carries_only_what_the_rules_allow() {
    let (proxy, target) = (Server::always(text("by proxy")).await, Server::always(text("direct")).await);
    let page = get(reaching(&[&target]).proxy(&proxy.url()).unwrap(), &target.url()).await.unwrap();
    assert_eq!(page["text"], "by proxy");

    for host in [target.host.clone(), format!("localhost:{}", target.port)] {
        let fetch = Fetch::new().host(&host).unwrap().proxy(&proxy.url()).unwrap();
        fails(get(fetch, &format!("http://{host}/")).await, ErrorKind::Refused, "`addresses`");
    }
    assert_eq!((proxy.requests().len(), target.requests().len()), (1, 0));
}

#[tokio::test]
async fn the_environments_proxy_is_not_used() {
    let proxy = Server::always(text("by proxy")).await;
    let mut child = tokio::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "fetch::a_listed_name_is_refused_when_it_resolves_to_loopback"]);
    child.env_remove("no_proxy").env_remove("NO_PROXY");
    let output = child.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.url()))).output().await;
    assert!(String::from_utf8(output.unwrap().stdout).unwrap().contains("ok. 1 passed"));
    assert!(proxy.requests().is_empty());
}

#[tokio::test]
async fn size_is_capped_after_decompression() {
    assert_eq!(served(gzipped("tea")).await.unwrap(), "tea");
    let large = "a".repeat((1 << 20) + 1);
    fails(served(gzipped(&large)).await, ErrorKind::Limit, "`max_bytes`");
    fails(served(text(&large)).await, ErrorKind::Limit, "`max_bytes`");
    fails(served(response(200, "content-type: image/png", b"\x89PNG\0")).await, ErrorKind::Permanent, "not text");
}

#[tokio::test]
async fn character_sets_are_honoured() {
    let cases: [(&str, &[u8], &str); 4] = [
        ("text/plain; charset=\"ISO-8859-1\"", b"th\xe9", "thé"),
        ("text/html", b"<meta charset=gbk><p>\xb2\xe8", "茶"),
        ("text/html", b"<meta http-equiv=content-type content='text/html; charset=Shift_JIS'>\x92\x83", "茶"),
        ("text/plain; charset=latin1", b"\xff\xfet\0e\0a\0", "tea"),
    ];
    for (kind, body, expected) in cases {
        assert_eq!(served(response(200, &format!("content-type: {kind}"), body)).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn html_comes_back_as_readable_text() {
    let html = |body: &str| served(response(200, "content-type: text/html", body));
    let page = "<title>Tea</title><style>p { color: red }</style><script>if (a < b) write('<p>x')</script>
        <h2>Kinds &amp; leaves</h2><!-- note --><p>Green   <b>te</b>a,\n see <a href='/more'>more</a>.
        <ul><li>One<li>Two</ul><svg><svg></svg><text>drawn</text></svg>
        <table><tr><th>Name<th>Price<tr><td>Sencha<td>4</table><pre>a\n  b</pre>";
    let expected = "Tea\n\n## Kinds & leaves\n\nGreen tea, see more </more>.\n\n- One\n- Two\n\nName | Price\nSencha | 4\n\na\n  b";
    assert_eq!(html(page).await.unwrap(), expected);
    assert_eq!(html(&format!("{}deep", "<div>".repeat(50_000))).await.unwrap(), "deep");
}

#[tokio::test]
async fn a_status_decides_the_kind_of_error() {
    fails(served(response(404, "x: y", "no such tea")).await, ErrorKind::Permanent, "404 Not Found. no such tea");
    fails(served(response(503, "x: y", "")).await, ErrorKind::Transient, "503");
    fails(served(response(429, "retry-after: 7", "")).await, ErrorKind::RateLimited, "429");
    let cut = fails(served(response(400, "x: y", "a".repeat(490) + SECRET)).await, ErrorKind::Permanent, "400");
    assert!(!cut.message().contains("sk-"), "{cut}");
}

#[tokio::test]
async fn a_secret_goes_to_its_origin_alone_and_does_not_come_back() {
    let api = Server::start(|head| if head.starts_with("GET /moved") { redirect("/") } else { text(head) }).await;
    let other = Server::always(redirect(&api.url())).await;
    let away = Server::always(redirect(&other.url())).await;
    let fetch = || {
        let fetch = reaching(&[&api, &other, &away]).secret_header(&api.url(), "x-key", "Key ", "key").unwrap();
        fetch.secret_header(&away.url(), "x-key", "", "key").unwrap()
    };

    let echo = get(fetch(), &format!("{}moved", api.url())).await.unwrap();
    assert!(echo["text"].as_str().unwrap().contains("x-key: Key [secret key]"), "{echo}");
    get(fetch(), &away.url()).await.unwrap();
    get(fetch(), &other.url()).await.unwrap();

    let carried = |server: &Server| server.requests().iter().map(|head| head.contains(SECRET)).collect::<Vec<_>>();
    assert_eq!(carried(&away), [true]);
    assert_eq!(carried(&other), [false, false]);
    assert_eq!(carried(&api), [true, true, false, false]);
}

#[tokio::test]
async fn a_401_fetches_the_secret_afresh_once() {
    let api =
        Server::start(|head| if head.contains("Bearer token-1") { text("in") } else { response(401, "x: y", "") })
            .await;
    let starting_at = async |first| {
        let count = AtomicUsize::new(first);
        let next = move || std::future::ready(Ok::<_, Error>(format!("token-{}", count.fetch_add(1, Relaxed))));
        let fetch = reaching(&[&api]).secret_header(&api.url(), "authorization", "Bearer ", "token").unwrap();
        let runtime = Runtime::builder().tool(fetch).secret("token", SecretSource::provider(next)).in_memory().unwrap();
        call(&runtime, "fetch", json!({ "url": api.url() })).await
    };
    assert_eq!(starting_at(0).await.unwrap()["text"], "in");
    fails(starting_at(2).await, ErrorKind::Unauthorized, "401");
    assert_eq!(api.requests().len(), 4);
}
