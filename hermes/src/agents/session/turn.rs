//! One turn of a session: it queues, reads what it needs of the earlier turns, and adds its own messages.
//!
//! Every item has a key that is the same on a replay, so nothing is added twice.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;

use super::log::{Entry, State, Tail, list_name};
use crate::agents::conversation::Conversation;
use crate::agents::handoff::Handoff;
use crate::chat::Message;
use crate::context::{Context, Shelf};
use crate::envelope::Metadata;
use crate::error::{Error, ErrorKind, Result};
use crate::id::{Id, Name};
use crate::journal::Item;

/// The metadata key that holds a session's id.
pub(crate) const SESSION: &str = "session";
/// The id of the session in which a call above this one is taking its turn.
pub(crate) const SESSION_TAKEN: &str = "session_taken";
/// The end of a run wakes the next turn at once. This finds a turn that has ended while its run goes on.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

pub(in crate::agents) struct SessionTurn {
    shelf: Arc<dyn Shelf>,
    list: String,
    turn: Id,
    /// The agent that the turn was addressed to.
    first: Name,
    /// This call, which after a handoff is not the one that began the turn.
    call: Id,
    /// How many messages this call has saved.
    saved: u128,
    /// What the last turn left, with this one's place.
    state: State,
}

impl SessionTurn {
    /// The turn that this call is to take, if any. `metadata` gains what keeps the calls beneath it from taking one.
    pub fn find(ctx: &Context, handoff: &Handoff, is_first: bool, metadata: &mut Metadata) -> Result<Option<Self>> {
        let id = &ctx.metadata()[SESSION];
        let taken = &ctx.metadata()[SESSION_TAKEN];
        // A handoff goes on with the turn of the agent that made it, if that had one.
        let takes_part = if is_first { taken != id } else { handoff.in_session };
        if id.is_null() || !takes_part {
            return Ok(None);
        }
        let list = list_name(ctx.tenant(), id.as_str().unwrap_or_default())?;
        let shelf =
            ctx.0.clone().shelf().ok_or_else(|| Error::new(ErrorKind::Config, "a session needs a `Runtime`"))?;
        metadata.insert(SESSION_TAKEN, id.clone());
        let (turn, first, call) = (handoff.turn.clone(), handoff.first.clone(), ctx.message_id().clone());
        Ok(Some(Self { shelf, list, turn, first, call, saved: 0, state: State::default() }))
    }

    /// Waits for the turns that came before, and gives the conversation so far.
    pub async fn open(&mut self, ctx: &Context, system: Option<Message>, goal: Message) -> Result<Conversation> {
        let mut fresh = None;
        let admitted = async { self.await_turn(ctx.request_id()).await.map(|tail| fresh.insert(tail).end()) };
        let end = ctx.try_record("session", admitted).await?;
        // A replay must see the list as the first attempt did.
        let mut tail = fresh.unwrap_or_else(|| Tail::at(end));
        self.read_back(&mut tail).await?;

        let place = tail.place_of(&self.turn).unwrap_or(end);
        self.state = State { place, summary: None, ..tail.state().cloned().unwrap_or_default() };
        let (past, present) = tail.recall(&self.turn);
        let has_begun = !present.is_empty();
        let mut conversation = Conversation::new(system, past, present);
        conversation.unsaved = Some(Vec::new());
        if !has_begun {
            conversation.add(goal);
        }
        Ok(conversation)
    }

    /// The agent that an earlier turn handed the conversation over to.
    pub fn holder(&self) -> Option<&Name> {
        self.state.holders.get(&self.first)
    }

    /// Adds what has been said since the last save.
    pub async fn save(&mut self, conversation: &mut Conversation) {
        let items = self.unsaved(conversation);
        self.shelf.push(&self.list, items).await;
    }

    /// Ends the turn, whose answer is the last thing said. After a handoff, the first agent to do so wins.
    pub async fn close(mut self, mut conversation: Conversation, answered_by: &str) {
        let mut items = self.unsaved(&mut conversation);
        items.last_mut().into_iter().for_each(|answer| answer.key = self.turn.derive("answer", 0));
        let (past, mut state) = (conversation.past, std::mem::take(&mut self.state));
        let from = past.turns.front().map_or(state.place, |turn| turn.position.min(state.place));
        if !past.summary.is_empty() && from != state.from {
            (state.from, state.summary) = (from, Some(past.summary));
        }
        (state.shrunk, state.results) = (past.shrunk, conversation.results.count);
        state.holders.insert(self.first.clone(), answered_by.into());
        state.holders.retain(|addressed, holder| addressed != holder);
        items.push(item(self.turn.derive("closed", 0), Entry::Closed { turn: self.turn.clone(), state }));
        self.shelf.push(&self.list, items).await;
    }

    /// Ends a turn that failed. Unless it called a tool, it leaves nothing for the model to see.
    pub async fn abandon(mut self, mut conversation: Conversation) {
        let mut items = if self.saved > 0 { self.unsaved(&mut conversation) } else { Vec::new() };
        if self.call == self.turn {
            items.push(item(self.turn.derive("failed", 0), Entry::Failed { turn: self.turn.clone() }));
        }
        self.shelf.push(&self.list, items).await;
    }

    fn unsaved(&mut self, conversation: &mut Conversation) -> Vec<Item> {
        let unsaved = conversation.unsaved.iter_mut().flat_map(std::mem::take);
        let keyed = unsaved.map(|said| {
            self.saved += 1;
            item(self.call.derive("said", self.saved), Entry::Said { turn: self.turn.clone(), said })
        });
        keyed.collect()
    }

    async fn await_turn(&self, run: &Id) -> Result<Tail> {
        let mut tail = self.queue(self.turn.derive("queued", 0), run).await?;
        if self.call != self.turn {
            return Ok(tail);
        }
        if tail.has_passed(&self.turn) {
            tail = self.queue(Id::generate(), run).await?;
        }
        // The latest first, since the others have ended by the time that one has had its turn.
        for (turn, run) in tail.ahead_of(&self.turn).into_iter().rev() {
            let _queued = self.shelf.queue();
            let mut ended = pin!(self.shelf.outlast(&run, &turn));
            let mut has_ended = false;
            while !has_ended && tail.ahead_of(&self.turn).iter().any(|(ahead, _)| *ahead == turn) {
                has_ended = timeout(LOOK_AGAIN, &mut ended).await.is_ok();
                tail.append(self.shelf.items(&self.list, tail.end()..u64::MAX).await)?;
            }
        }
        Ok(tail)
    }

    async fn queue(&self, key: Id, run: &Id) -> Result<Tail> {
        let place = item(key, Entry::Queued { turn: self.turn.clone(), run: run.clone() });
        let mut tail = Tail::at(self.shelf.push(&self.list, vec![place]).await);
        self.read_back(&mut tail).await.map(|()| tail)
    }

    async fn read_back(&self, tail: &mut Tail) -> Result<()> {
        while let Some(start) = tail.wanted() {
            tail.prepend(start, self.shelf.items(&self.list, start..tail.start).await)?;
        }
        Ok(())
    }
}

fn item(key: Id, entry: Entry) -> Item {
    Item { key, content: json!(entry).into() }
}
