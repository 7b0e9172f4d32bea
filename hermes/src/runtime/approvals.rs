//! Lists what runs wait for, and answers it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use serde::Serialize;

use super::deferred::Deferred;
use super::handle::Runtime;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Answer, Decision, Wait, WaitReason};
use crate::run::Engine;
use crate::time::Timestamp;

impl Runtime {
    /// What one run waits for, the oldest first.
    pub async fn waits(&self, id: impl AsRef<str>) -> Result<Vec<Wait>> {
        Ok(self.engine.waits(id.as_ref()).await?.into_iter().map(|(_, wait)| wait).collect())
    }

    /// What every run waits for, the oldest first. It reads the journal of each unfinished run.
    pub async fn all_waits(&self) -> Result<Vec<Wait>> {
        self.engine.all_waits().await
    }

    /// Every open request for approval, the oldest first.
    pub async fn approvals(&self) -> Result<Vec<Wait>> {
        let mut waits = self.all_waits().await?;
        waits.retain(|wait| matches!(wait.reason, WaitReason::Approval { .. }));
        Ok(waits)
    }

    /// Approves a request. `id` is the wait's, or the run's if it has only one. The first answer wins.
    pub fn approve(&self, id: impl AsRef<str>) -> Decide {
        Decide::new(self.engine.clone(), id.as_ref(), true)
    }

    /// Rejects a request. `id` is the wait's, or the run's if it has only one. The first answer wins.
    pub fn reject(&self, id: impl AsRef<str>, reason: impl Into<String>) -> Decide {
        Decide::new(self.engine.clone(), id.as_ref(), false).reason(reason)
    }

    /// Says what to do about a call that is in doubt or has diverged. The first answer wins.
    ///
    /// `id` is the wait's, or the run's if it has only one. It returns once the answer is committed.
    pub async fn resolve(&self, id: impl AsRef<str>, answer: Answer) -> Result<()> {
        self.engine.answer(self.engine.find_wait(id.as_ref()).await?, answer).await
    }

    /// Sends a run an event, and returns once that is committed. It is kept until the run waits for that name.
    pub async fn signal(&self, id: impl AsRef<str>, name: &str, content: impl Serialize) -> Result<()> {
        self.engine.signal(id.as_ref(), name, Content::encode(&content)?).await
    }
}

/// An answer to a request for approval. It ends once the answer is committed.
#[must_use = "no answer is given until this is awaited"]
pub struct Decide(Deferred<Draft, Result<()>>);

struct Draft {
    engine: Arc<Engine>,
    id: String,
    approved: bool,
    edit: Option<Result<Content>>,
    by: Option<String>,
    reason: Option<String>,
}

impl Decide {
    fn new(engine: Arc<Engine>, id: &str, approved: bool) -> Self {
        let draft = Draft { engine, id: id.into(), approved, edit: None, by: None, reason: None };
        Self(Deferred::new(draft, |draft| Box::pin(draft.send())))
    }

    /// Records who decided.
    pub fn by(mut self, who: impl Into<String>) -> Self {
        self.0.arguments().by = Some(who.into());
        self
    }

    /// Records why.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.0.arguments().reason = Some(reason.into());
        self
    }

    /// Approves this in place of what was asked. It is refused if the request is not editable.
    pub fn content(mut self, edited: impl Serialize) -> Self {
        self.0.arguments().edit = Some(Content::encode(&edited));
        self
    }
}

impl Draft {
    async fn send(self) -> Result<()> {
        let (key, wait) = self.engine.find_wait(&self.id).await?;
        let content = self.edit.transpose()?.unwrap_or_else(|| wait.content.clone());
        if content != wait.content && matches!(wait.reason, WaitReason::Approval { editable: false, .. }) {
            let message = format!("`{}` cannot be edited, because what follows it would not use the edit", wait.id);
            return Err(Error::new(ErrorKind::BadInput, message).of_run(&wait.request_id));
        }
        let decision =
            Decision { approved: self.approved, content, by: self.by, reason: self.reason, at: Timestamp::now() };
        self.engine.answer((key, wait), Answer::Decision(decision)).await
    }
}

impl Future for Decide {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Result<()>> {
        self.0.poll(cx)
    }
}
