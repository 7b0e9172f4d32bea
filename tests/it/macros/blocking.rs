use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use futures_util::FutureExt;
use hermes::{ErrorKind, tool, tools};
use serde_json::json;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;

use super::registry_of;

/// Each call blocks until it is let through.
struct Turnstile {
    entries: AtomicUsize,
    entered: Notify,
    passes: Mutex<mpsc::Receiver<()>>,
}

#[tools]
impl Turnstile {
    fn new() -> (Arc<Self>, mpsc::Sender<()>) {
        let (pass, passes) = mpsc::channel();
        (Arc::new(Self { entries: AtomicUsize::new(0), entered: Notify::new(), passes: Mutex::new(passes) }), pass)
    }

    #[tool(timeout = 5, concurrency = 1)]
    fn enter(&self) {
        self.entries.fetch_add(1, SeqCst);
        self.entered.notify_one();
        _ = self.passes.lock().unwrap().recv();
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_frees_the_caller_of_a_blocked_thread() {
    let (turnstile, _pass) = Turnstile::new();
    let tools = registry_of(turnstile.clone());

    let (result, ()) = tokio::join!(tools.call("enter", json!({})), async {
        turnstile.entered.notified().await;
        tokio::time::advance(Duration::from_secs(5)).await;
    });

    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.is_in_doubt()), (ErrorKind::Timeout, true));
}

#[test]
fn a_call_dropped_before_its_thread_starts_does_not_run() {
    let one_thread = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).enable_time().build();
    let (turnstile, _) = Turnstile::new();
    let tools = registry_of(turnstile.clone());

    one_thread.unwrap().block_on(async {
        let (release, held) = mpsc::channel::<()>();
        spawn_blocking(move || held.recv());
        assert!(tools.call("enter", json!({})).now_or_never().is_none());
        drop(release);
        tools.call("enter", json!({})).await.unwrap();
    });

    assert_eq!(turnstile.entries.load(SeqCst), 1);
}

#[tokio::test]
async fn a_panic_on_the_thread_is_an_error() {
    #[tool]
    fn explode() {
        panic!("boom")
    }

    let error = registry_of(Explode).call("explode", json!({})).await.unwrap_err();

    assert_eq!((error.kind(), error.message()), (ErrorKind::Panic, "panicked: boom"));
}

#[tokio::test]
async fn the_thread_is_inside_the_callers_span() {
    use tracing::Instrument;

    struct Spans(tracing::Dispatch);

    #[tools]
    impl Spans {
        #[tool]
        fn current(&self) -> Option<String> {
            self.0.current_span().metadata().map(|span| span.name().into())
        }
    }
    let subscriber = tracing::Dispatch::new(tracing_subscriber::registry());
    let _installed = tracing::dispatcher::set_default(&subscriber);
    let tools = registry_of(Spans(subscriber));

    let name = tools.call("current", json!({})).instrument(tracing::info_span!("caller")).await.unwrap();

    assert_eq!(name, "caller");
}

#[tokio::test(start_paused = true)]
async fn a_timed_out_thread_keeps_its_place_until_it_ends() {
    let (turnstile, pass) = Turnstile::new();
    let runtime = hermes::Runtime::builder().tool(turnstile.clone()).in_memory().unwrap();
    let first = runtime.start(Turnstile::ENTER, ()).await.unwrap();
    turnstile.entered.notified().await;
    tokio::time::advance(Duration::from_secs(6)).await;
    assert_eq!(first.wait().await.unwrap_err().kind(), ErrorKind::Timeout);

    // Had it taken the place, its own timeout would pass here.
    let second = runtime.start(Turnstile::ENTER, ()).await.unwrap();
    for _ in 0..20 {
        tokio::time::advance(Duration::from_secs(1)).await;
    }
    drop(pass);

    second.wait().await.unwrap();
    assert_eq!(turnstile.entries.load(SeqCst), 2);
}
