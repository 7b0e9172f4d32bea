//! Gives tools their secrets, and fetches afresh those that were refused.

use std::sync::atomic::Ordering::Relaxed;

use super::frame::Frame;
use super::route::Serves;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::secret::Secret;

pub(super) async fn fetch(frame: &Frame, name: Name) -> Result<Secret> {
    if !matches!(frame.route().serves, Serves::Tool(_)) {
        let message = format!("only a tool is given secrets: use `{name}` in a tool, and call that");
        return Err(Error::new(ErrorKind::Refused, message));
    }
    let secret = frame.tree.router().vault.get(&name).await?;
    frame.memory.lock().secrets.push((name, secret.clone()));
    Ok(secret)
}

/// Whether the attempt should be made once more with fresh credentials. If so, those that it used are expired.
pub(super) fn renew(frame: &Frame, error: &Error, used: &[(Name, Secret)]) -> bool {
    let renews =
        error.kind() == ErrorKind::Unauthorized && !used.is_empty() && !frame.renewed_secrets.swap(true, Relaxed);
    if renews {
        used.iter().for_each(|(name, secret)| frame.tree.router().vault.expire(name, secret));
    }
    renews
}
