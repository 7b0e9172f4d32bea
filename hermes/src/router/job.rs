//! What a delivery needs to know beside its envelope.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smol_str::format_smolstr;

use super::claims::Match;
use super::errand::Errand;
use super::frame::{Addressed, Frame};
use crate::id::{Id, Name};
use crate::journal::{CallKind, Calling, CallingExtra, Place};
use crate::policy::CallOptions;
use crate::time::Timestamp;

pub(super) struct Job {
    pub parent: Option<Arc<Frame>>,
    pub kind: CallKind,
    pub address: Name,
    pub place: Option<Place>,
    pub collected: bool,
    pub options: Option<Box<CallOptions>>,
    pub found: Match,
    pub errand: Option<Box<Errand>>,
}

impl Job {
    /// The call as the journal has it.
    pub fn calling(&self, message_id: Id, deadline: Option<Timestamp>, original: Option<Id>) -> Calling {
        Calling {
            parent: self.parent.as_ref().map_or(0, |parent| parent.number.load(Relaxed)),
            message_id,
            recipient: self.address.clone(),
            kind: self.kind,
            place: self.place.clone(),
            collected: self.collected,
            extra: (deadline.is_some() || original.is_some()).then(|| Box::new(CallingExtra { deadline, original })),
        }
    }
}

impl Addressed {
    /// The recipient, with its action if it has one.
    pub fn address(&self) -> Name {
        match &self.envelope.action {
            Some(action) => format_smolstr!("{}.{action}", self.envelope.recipient),
            None => self.envelope.recipient.clone(),
        }
    }
}
