//! What tells one conversation from another.

use a2a_server::store::Owner;
use a2a_spec::{A2aError, CallContext, ErrorKind, Text};

/// Where a send came in. The custom entry puts one in the call's local values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) route: Text,
    pub(crate) project_id: Text,
    pub(crate) agent_id: Text,
}

/// A conversation id with all that scopes it.
#[derive(Clone)]
pub(crate) struct Conversation<'a> {
    pub(super) owner: Owner,
    pub(super) origin: &'a Origin,
    pub(super) id: &'a str,
}

impl<'a> Conversation<'a> {
    pub(crate) fn new(
        call: &CallContext,
        tenant: Option<&Text>,
        origin: &'a Origin,
        id: &'a str,
    ) -> Self {
        Self { owner: Owner::of(call, tenant.cloned()), origin, id }
    }

    /// Each name goes with its length, so that no two conversations share a key.
    pub(crate) fn key(&self, purpose: &str) -> String {
        let mut key = String::with_capacity(128);
        key.extend(["service:", purpose]);
        for name in self.names() {
            key.extend([":", &name.len().to_string(), ":", name]);
        }
        key
    }

    pub(crate) fn check(&self) -> Result<(), A2aError> {
        if self.id.is_empty() || self.names().iter().any(|name| name.len() > MAX_NAME_BYTES) {
            let rule =
                format!("conversation, project and agent ids have 1 to {MAX_NAME_BYTES} bytes");
            return Err(A2aError::new(ErrorKind::InvalidParams, rule));
        }
        Ok(())
    }

    fn names(&self) -> [&str; 5] {
        let Owner { tenant, caller } = &self.owner;
        let (tenant, caller) = (tenant.as_deref().unwrap_or(""), caller.as_deref().unwrap_or(""));
        [tenant, caller, &self.origin.project_id, &self.origin.agent_id, self.id]
    }
}

const MAX_NAME_BYTES: usize = 1024;
