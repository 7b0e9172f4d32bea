//! Streams a run's events, as server-sent events or over a WebSocket.

use std::time::Duration;

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, interval_at, sleep_until};
use utoipa::IntoParams;

use super::extract::{Path, Query, RunPath, header_text};
use super::problem::Problem;
use super::shared::{App, Shared};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::journal::{Event, Status};

const BATCH_INTERVAL: Duration = Duration::from_secs(1);
/// Keeps a proxy from closing a quiet stream, and shows when a client has gone.
const PING_INTERVAL: Duration = Duration::from_secs(15);
/// A client has nothing to say but that it is there, or leaving.
const MAX_INCOMING_BYTES: usize = 1024;

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Following {
    /// The `seq` to start at. The default is 0.
    #[param(maximum = 4294967295_u32)]
    from: Option<u32>,
    /// Starts no more than this many events before the newest.
    #[param(maximum = 4294967295_u32)]
    last: Option<u32>,
    /// Makes each message an array of events, and sends at most one a second.
    batch: Option<bool>,
    /// Whether events carry inputs and outputs. The default is that they do.
    content: Option<bool>,
}

#[derive(Serialize)]
struct Told<'a> {
    request_id: &'a Id,
    /// The state that the event puts its call in.
    status: Option<Status>,
    #[serde(flatten)]
    event: &'a Event,
}

/// The JSON of each message, with the `seq` of the last event in it.
type Messages = BoxStream<'static, Result<(u32, String)>>;

/// Streams a run's events until it has finished.
///
/// Each message is an `Event` with the run's `request_id` and its call's `status`. A request to upgrade gets the
/// same messages over a WebSocket.
#[utoipa::path(
    get, path = "/tasks/{id}/events", tag = "tasks",
    params(
        RunPath, Following,
        (
            "Last-Event-ID" = Option<u32>, Header, nullable = false, maximum = 4294967295_u32,
            description = "Goes on after this `seq`, whatever `from` and `last` say.",
        ),
    ),
    responses(
        (status = OK, description = "The events.", content_type = "text/event-stream"),
        (status = NO_CONTENT, description = "The run has finished, and has no event from there on."),
    )
)]
pub(super) async fn follow_events(
    app: App,
    Path(RunPath { id }): Path<RunPath>,
    Query(following): Query<Following>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let seen = header_text(&headers, "Last-Event-ID")?.map(str::parse::<u32>).transpose();
    let seen = seen.map_err(|_| Problem::bad_input("`Last-Event-ID` must be the `seq` of an event"))?;
    let journal = app.runtime.engine.journal(&id).await?;
    let (count, status) = (journal.len() as u32, journal.iter().rev().find_map(Event::run_status));
    let recent = following.last.map_or(0, |last| count.saturating_sub(last));
    let from = seen.map_or(following.from.unwrap_or(0).max(recent), |seen| seen.saturating_add(1));
    let messages = messages(&app, id, from, following);
    Ok(match upgrade {
        Ok(upgrade) => upgrade
            .protocols(["hermes"])
            .read_buffer_size(MAX_INCOMING_BYTES)
            .max_frame_size(MAX_INCOMING_BYTES)
            .max_message_size(MAX_INCOMING_BYTES)
            .on_upgrade(|socket| converse(socket, messages, app).map(drop)),
        Err(rejection) if headers.contains_key(header::SEC_WEBSOCKET_KEY) => {
            return Err(Problem::bad_input(rejection.body_text()));
        }
        // This is how an `EventSource` is told not to connect again.
        Err(_) if from >= count && status.is_some_and(Status::is_finished) => StatusCode::NO_CONTENT.into_response(),
        Err(_) => Sse::new(messages.map(|message| Ok::<_, Error>(server_sent(message))))
            .keep_alive(KeepAlive::new().interval(PING_INTERVAL))
            .into_response(),
    })
}

fn messages(shared: &Shared, id: Id, from: u32, following: Following) -> Messages {
    let keeps_content = following.content.unwrap_or(true);
    let events = shared.runtime.events_from(&id, from).map_ok(move |mut event| {
        event.content.take_if(|_| !keeps_content);
        event
    });
    let messages = match following.batch {
        Some(true) => batches(events.boxed())
            .map(move |batch| {
                let batch = batch?;
                let told: Vec<_> = batch.iter().map(|event| told(&id, event)).collect();
                Ok((batch[batch.len() - 1].seq, serde_json::to_string(&told)?))
            })
            .boxed(),
        _ => {
            events.map(move |event| event.and_then(|it| Ok((it.seq, serde_json::to_string(&told(&id, &it))?)))).boxed()
        }
    };
    let stopping = shared.stopping.clone();
    messages.take_until(async move { _ = stopping.subscribe().wait_for(|&stopping| stopping).await }).boxed()
}

fn told<'a>(request_id: &'a Id, event: &'a Event) -> Told<'a> {
    Told { request_id, status: event.status(), event }
}

/// Gives what there is at once, and then whatever has gathered, no more often than [`BATCH_INTERVAL`].
fn batches(events: BoxStream<'static, Result<Event>>) -> BoxStream<'static, Result<Vec<Event>>> {
    let next = async |(mut events, due): (stream::Fuse<BoxStream<'static, Result<Event>>>, Instant)| {
        sleep_until(due).await;
        let first = events.next().await?;
        let ready = std::iter::from_fn(|| events.next().now_or_never().flatten());
        let batch = [first].into_iter().chain(ready).collect();
        Some((batch, (events, Instant::now() + BATCH_INTERVAL)))
    };
    stream::unfold((events.fuse(), Instant::now()), next).boxed()
}

fn server_sent(message: Result<(u32, String)>) -> sse::Event {
    match message {
        Ok((seq, json)) => sse::Event::default().id(seq.to_string()).data(json),
        Err(error) => sse::Event::default().event("error").data(json!({ "error": error }).to_string()),
    }
}

async fn converse(mut socket: WebSocket, mut messages: Messages, app: App) -> Result<(), axum::Error> {
    let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
    let code = loop {
        tokio::select! {
            message = messages.next() => match message {
                Some(Ok((_, json))) => socket.send(Message::text(json)).await?,
                Some(Err(error)) => {
                    socket.send(Message::text(json!({ "error": error }).to_string())).await?;
                    break close_code::ERROR;
                }
                None if *app.stopping.borrow() => break close_code::AWAY,
                None => break close_code::NORMAL,
            },
            heard = socket.recv() => if heard.transpose()?.is_none() {
                return Ok(());
            },
            _ = pings.tick() => socket.send(Message::Ping(Default::default())).await?,
        }
    };
    socket.send(Message::Close(Some(CloseFrame { code, reason: Default::default() }))).await
}
