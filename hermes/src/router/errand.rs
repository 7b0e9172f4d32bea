//! The calls that the Router serves itself.

use super::frame::{Frame, Halt};
use super::node::Activity;
use super::waiting::ask;
use crate::content::Content;
use crate::envelope::Reply;
use crate::error::{Error, ErrorKind};
use crate::journal::{Answer, Change, Opening, WaitReason};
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
            Self::Wait { reason, until } => match (ask(frame, reason.clone(), until, || false).await?, reason) {
                // A failure and not a result, so that `resume` asks again.
                (Some(Answer::TimedOut), WaitReason::Approval { .. }) => {
                    Err(Error::new(ErrorKind::Timeout, "nobody answered in time"))
                }
                (Some(Answer::TimedOut), WaitReason::Event { name }) => {
                    Err(Error::new(ErrorKind::Timeout, format!("the event `{name}` did not come in time")))
                }
                (answer, _) => Content::encode(&answer),
            },
        };
        Ok(output?.into())
    }
}
