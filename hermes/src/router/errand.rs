//! The calls that the Router serves itself.

use super::frame::{Frame, Halt};
use super::node::Activity;
use super::waiting::ask;
use crate::content::Content;
use crate::envelope::Reply;
use crate::journal::{Change, Opening, WaitReason};
use crate::time::Timestamp;

pub(super) enum Errand {
    /// Start a run, and reply with its id.
    Start(Opening),
    /// Wait, and reply with the answer.
    Wait { reason: WaitReason, until: Option<Timestamp> },
}

impl Errand {
    pub async fn run(self: Box<Self>, frame: &Frame) -> Result<Reply, Halt> {
        let envelope = &frame.request().envelope;
        let output = match *self {
            Self::Start(opening) => {
                frame.note(Change::Started);
                frame.commit().await?;
                let host = frame.tree.host.clone();
                let started = host.start_detached(envelope.message_id.clone(), opening, envelope.content.clone());
                frame.idle(Activity::Working, started).await?;
                Content::encode(&envelope.message_id)
            }
            Self::Wait { reason, until } => Content::encode(&ask(frame, reason, until, || false).await?),
        };
        Ok(output?.into())
    }
}
