//! A model's attempts: paced, paid for in advance, streamed, and settled.

use std::borrow::Cow;
use std::time::Duration;

use serde::Deserialize;

use super::budgeting::{Account, Want, allowance};
use super::frame::{Frame, Halt};
use super::node::Activity;
use super::route::ModelRoute;
use crate::budget::Spending;
use crate::chat::{ChatRequest, Delta, estimate_tokens};
use crate::content::Content;
use crate::context::Chat;
use crate::envelope::Reply;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Change, Entries};
use crate::time::Timestamp;

/// How long all callers hold off after a 429 that names no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(1);

/// An attempt that has been given its turn and its share of the budgets.
///
/// Dropping it settles the attempt, however that ends.
pub(super) struct Booking<'a> {
    frame: &'a Frame,
    route: &'a ModelRoute,
    ask: Ask<'a>,
    /// What the attempt has cost so far, or `None` if that is unknown, which costs the reservation.
    spent: Option<Spending>,
}

enum Ask<'a> {
    Chat(Cow<'a, ChatRequest>),
    Embed(Vec<String>),
}

#[derive(Deserialize)]
struct Embed {
    embed: Vec<String>,
}

/// Waits for the model's limits, and journals a reservation. Without `chat`, the content is the whole request.
pub(super) async fn book<'a>(
    frame: &'a Frame,
    route: &'a ModelRoute,
    chat: Option<&'a Chat>,
) -> Result<Box<Booking<'a>>, Halt> {
    let content = &frame.request().envelope.content;
    let ask = match chat {
        Some(chat) => Ask::Chat(Cow::Borrowed(&chat.request)),
        None if content.get("embed").is_some() => Ask::Embed(content.decode::<Embed>()?.embed),
        None => Ask::Chat(Cow::Owned(content.decode()?)),
    };
    let want = match &ask {
        Ask::Chat(request) if request.messages.is_empty() => {
            return Err(Error::new(ErrorKind::BadInput, "a request to a model needs `messages`").into());
        }
        Ask::Chat(request) => Want {
            input: request.estimated_tokens(),
            output: route.model.output_cap(request).into(),
            flexible: request.max_output_tokens.is_none(),
            leaving: chat.and_then(|chat| chat.leaving),
        },
        Ask::Embed(texts) => Want {
            input: texts.iter().map(|text| estimate_tokens(text)).sum(),
            output: 0,
            flexible: false,
            leaving: None,
        },
    };
    let output = loop {
        let now = Timestamp::now();
        let due = match try_reserve(frame, route, &want, now)? {
            Turn::Granted(output) => break output,
            Turn::Later(due) => due,
            Turn::Crowded => {
                let settled =
                    || (!matches!(fit(&mut frame.tree.log.lock(), frame, route, &want), Ok(None))).then_some(());
                Box::pin(frame.idle(Activity::Queued, frame.tree.log.until(settled))).await?;
                continue;
            }
        };
        Box::pin(frame.idle(Activity::Queued, due.sleep())).await?;
    };
    let mut booking = Box::new(Booking { frame, route, ask, spent: Some(Spending::default()) });
    if let Ask::Chat(request) = &mut booking.ask
        && output < want.output
    {
        // A model may add to the cap that it is given, for its reasoning.
        let request = request.to_mut();
        request.max_output_tokens = Some(output as u32);
        let added = u64::from(route.model.output_cap(request)).saturating_sub(output);
        request.max_output_tokens =
            Some(output.checked_sub(added).filter(|&cap| cap > 0).ok_or_else(no_room_to_reason)? as u32);
    }
    Ok(booking)
}

fn no_room_to_reason() -> Error {
    Error::new(ErrorKind::Budget, "the budget has no room for the model's reasoning")
}

enum Turn {
    /// With this cap on output.
    Granted(u64),
    Later(Timestamp),
    /// Attempts in flight have reserved what it needs, and may not spend it all.
    Crowded,
}

fn try_reserve(frame: &Frame, route: &ModelRoute, want: &Want, now: Timestamp) -> Result<Turn> {
    let mut entries = frame.tree.log.lock();
    let Some(output) = fit(&mut entries, frame, route, want)? else { return Ok(Turn::Crowded) };
    if route.settings.fallback.is_some() && route.pace.paused_until(now).is_some() {
        return Err(Error::new(ErrorKind::RateLimited, "the model is paused after a 429"));
    }
    if let Err(due) = route.pace.admit(now, want.input + output) {
        return Ok(Turn::Later(due));
    }
    let most = route.settings.price.unwrap_or_default().at_most(want.input, output);
    entries.append(now, frame.number(), Change::Reserved(Box::new(most)), None);
    Ok(Turn::Granted(output))
}

fn fit(entries: &mut Entries, frame: &Frame, route: &ModelRoute, want: &Want) -> Result<Option<u64>> {
    let mut accounts = Vec::new();
    for (above, budget) in frame.budgets() {
        let (holder, call, ledger) = (&above.request().envelope.recipient, above.number(), entries.ledger());
        accounts.push(Account { holder, budget, spent: ledger.spent(call), reserved: ledger.reserved(call) });
    }
    allowance(&accounts, want, route.settings.price.as_ref())
}

impl Booking<'_> {
    pub async fn send(mut self: Box<Self>) -> Result<Reply> {
        let (route, log, call) = (self.route, &self.frame.tree.log, self.frame.number());
        self.spent = None;
        let sent = match &self.ask {
            Ask::Embed(texts) => route.model.embed(texts).await.map(|reply| (reply.usage, Content::encode(&reply))),
            Ask::Chat(request) => {
                let sink = |delta: Delta<'_>| log.lock().draft(call, delta);
                let watched = log.lock().may_be_watched();
                route
                    .model
                    .chat(request, watched.then_some(&sink))
                    .await
                    .map(|reply| (reply.usage, Content::encode(&reply)))
            }
        };
        self.spent = match &sent {
            Ok((usage, _)) => usage.map(|usage| route.settings.price.unwrap_or_default().of(usage)),
            Err(error) => {
                if error.kind() == ErrorKind::RateLimited {
                    route.pace.pause(Timestamp::now() + error.retry_after().unwrap_or(DEFAULT_PAUSE));
                }
                // A request that was cut off, or failed after the model had begun to write, may be billed.
                let cut_off = matches!(error.kind(), ErrorKind::ConnectionLost | ErrorKind::Timeout);
                (!cut_off && !log.lock().has_draft(call)).then(Spending::default)
            }
        };
        Ok(sent?.1?.into())
    }
}

impl Drop for Booking<'_> {
    fn drop(&mut self) {
        let (log, call) = (&self.frame.tree.log, self.frame.number());
        let mut entries = log.lock();
        entries.drop_draft(call);
        let spent = self.spent.unwrap_or_else(|| entries.ledger().reserved(call));
        entries.note(call, Change::Spent(Box::new(spent)));
        drop(entries);
        if self.frame.budgets().next().is_some() {
            log.signal();
        }
    }
}
