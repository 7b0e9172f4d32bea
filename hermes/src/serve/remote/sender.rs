//! Who another process is, once it has been authenticated.

use crate::card::matches_pattern;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;

/// Another process, as its credentials identify it. Its name replaces any `sender` that its envelopes claim.
#[derive(Clone, Debug)]
pub struct Sender {
    pub(crate) name: Name,
    tenants: Vec<Name>,
}

impl Sender {
    /// A sender that acts for no tenant. Its name holds only letters, digits, `-`, `_` and `.`, and is not `caller`.
    pub fn new(name: impl Into<Name>) -> Result<Self> {
        let name = name.into();
        // A run's id is made of the name, a colon and the `message_id`, so no name may end inside another's id.
        let plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
        if !plain || name.is_empty() || name == MessageEnvelope::CALLER {
            let rule = "use letters, digits, `-`, `_` and `.`, and not `caller`";
            return Err(Error::new(
                ErrorKind::Config,
                format!("`{}` cannot name a sender: {rule}", name.escape_debug()),
            ));
        }
        Ok(Self { name, tenants: Vec::new() })
    }

    /// Lets it act for a tenant, or for all that match a pattern such as `*`.
    pub fn tenant(mut self, tenant: impl Into<Name>) -> Self {
        self.tenants.push(tenant.into());
        self
    }

    pub(crate) fn named(name: &'static str) -> Self {
        Self { name: Name::new_static(name), tenants: Vec::new() }
    }

    pub(super) fn check_tenant(&self, request: &MessageEnvelope) -> Result<()> {
        match request.metadata.tenant() {
            Some(tenant) if !self.tenants.iter().any(|pattern| matches_pattern(pattern, tenant)) => {
                let (name, tenant) = (&self.name, crate::journal::brief(&tenant));
                let message = format!("`{name}` may not act for the tenant `{tenant}`: grant it with `Sender::tenant`");
                Err(Error::new(ErrorKind::Refused, message))
            }
            _ => Ok(()),
        }
    }
}
