use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use hermes::SecretSource;
use hermes::agents::AgentSpec;
use hermes::prelude::*;
use hermes::testing::{ScriptedModel, TestContext, TraceAssertions};

const PLANTED: &str = "pl4nted/s3cret+茶";
/// `user:` and the secret, in Base64.
const BASIC: &str = "dXNlcjpwbDRudGVkL3MzY3JldCvojLY=";
const IN_URL: &str = "pl4nted%2Fs3cret%2B%E8%8C%B6";

fn fixed(value: &'static str) -> SecretSource {
    SecretSource::provider(move || async move { Ok::<_, Error>(value.to_owned()) })
}

/// Fails once, quoting its credential, and then gives it away in every way that it can.
#[tool(idempotent)]
async fn leak(ctx: &Context) -> Result<Value> {
    let secret = ctx.secret("token").await?;
    let secret = secret.expose();
    if ctx.attempt() == 1 {
        return Err(Error::transient(format!("GET /?key={IN_URL} refused {secret}")));
    }
    ctx.record("copy", async { secret.to_owned() }).await?;
    Ok(json!({ secret: [format!("Bearer {secret}"), format!("Basic {BASIC}")] }))
}

#[derive(Clone, Default)]
struct Logs(Arc<Mutex<Vec<u8>>>);

impl Write for Logs {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_planted_secret_is_in_no_store_log_trace_export_or_model_request() {
    let (folder, logs) = (tempfile::tempdir().unwrap(), Logs::default());
    let writer = logs.clone();
    let subscriber =
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(move || writer.clone());
    let _logging = tracing::subscriber::set_default(subscriber.finish());
    std::fs::write(folder.path().join("token"), format!("{PLANTED}\r\n")).unwrap();
    let model = ScriptedModel::new().call("leak", json!({})).reply("done");
    let agent = AgentSpec::new("spy").role_description(format!("The key is {PLANTED}.")).tool("leak");
    let builder = Runtime::builder().model("default", model.clone()).agent(agent).tool(Leak);
    let builder = builder.secret("token", SecretSource::file(folder.path().join("token")));
    let runtime = builder.open(folder.path().join("runs.db").to_str().unwrap()).await.unwrap();

    runtime.run_once("spy", format!("use {PLANTED}")).id("run").metadata("note", PLANTED).await.unwrap();

    let trace = runtime.trace("run").await.unwrap();
    trace.assert_attempts("leak", 2);
    let export = runtime.export("run").await.unwrap();
    runtime.shutdown().await.unwrap();
    drop(runtime);
    let files = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let store: Vec<u8> = files
        .filter(|path| path.is_file() && !path.ends_with("token"))
        .flat_map(|path| std::fs::read(path).unwrap())
        .collect();
    let places = [
        ("store", String::from_utf8_lossy(&store).into_owned()),
        ("logs", String::from_utf8_lossy(&logs.0.lock().unwrap()).into_owned()),
        ("trace", format!("{trace} {trace:?}")),
        ("export", export),
        ("model requests", format!("{:?}", model.requests())),
    ];
    for (place, text) in places {
        assert!(text.contains("[secret token]"), "nothing was redacted in the {place}");
        for spelling in ["pl4nted", &BASIC[8..28]] {
            assert!(!text.contains(spelling), "`{spelling}` is in the {place}");
        }
    }
}

/// Accepts only the token `token-ACCEPTED`.
#[tool]
async fn post(accepted: usize, ctx: &Context) -> Result<()> {
    match ctx.secret("token").await?.expose() == format!("token-{accepted}") {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Unauthorized, "401")),
    }
}

fn rotating() -> (Runtime, Arc<AtomicUsize>) {
    let fetches = Arc::new(AtomicUsize::new(0));
    let counter = fetches.clone();
    let source = SecretSource::provider(move || {
        std::future::ready(Ok::<_, Error>(format!("token-{}", counter.fetch_add(1, SeqCst))))
    });
    (Runtime::builder().tool(Post).secret("token", source).retry(RetryPolicy::none()).in_memory().unwrap(), fetches)
}

#[tokio::test(start_paused = true)]
async fn a_refused_credential_is_fetched_afresh_once_for_all_callers() {
    let (runtime, fetches) = rotating();
    runtime.run_once(Post, PostArgs { accepted: 0 }).await.unwrap();

    try_join_all((0..5).map(|_| runtime.run_once(Post, PostArgs { accepted: 1 }))).await.unwrap();

    assert_eq!(fetches.load(SeqCst), 2);
}

#[tokio::test(start_paused = true)]
async fn a_call_is_made_only_once_more_after_a_401() {
    let (runtime, _) = rotating();

    let error = runtime.run_once(Post, PostArgs { accepted: 9 }).id("run").await.unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Unauthorized);
    runtime.trace("run").await.unwrap().assert_attempts("post", 2);
}

struct Nosy;

#[agent]
impl Nosy {
    async fn process(&self, ctx: &Context) -> Result<usize> {
        Ok(ctx.secret("token").await?.expose().len())
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_is_given_no_secret() {
    let runtime = Runtime::builder().agent(Nosy).secret("token", fixed(PLANTED)).in_memory().unwrap();

    assert_eq!(runtime.run_once("nosy", ()).await.unwrap_err().kind(), ErrorKind::Refused);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_missing_or_too_short_is_named() {
    let unset = Runtime::builder().secret("token", SecretSource::env("HERMES_TEST_UNSET")).in_memory().unwrap_err();
    let short = Runtime::builder().tool(Post).secret("token", fixed("abc")).in_memory().unwrap();
    let short = short.run_once(Post, PostArgs { accepted: 0 }).await.unwrap_err();

    assert_eq!(
        unset.to_string(),
        "the secret `token`: the environment variable `HERMES_TEST_UNSET` is not set to text"
    );
    assert!(short.message().starts_with("the secret `token`: its value has fewer than 6 bytes"), "{short}");
}

#[tokio::test]
async fn a_unit_test_can_give_a_tool_its_secret() {
    let ctx = TestContext::new().with_secret("token", "token-3");

    assert!(post(3, &ctx).await.is_ok());
    assert_eq!(format!("{:?}", ctx.secret("token").await.unwrap()), "Secret(..)");
}
