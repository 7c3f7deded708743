//! Picks the control point for what a user has supplied.

use std::sync::Arc;

use a2a_files::Problems;
use a2a_spec::AgentCard;
use a2a_transport::net::HttpClient;
use workflow_engine::ControlPoint;

use crate::{DefaultControl, Policy, PolicyControl, RemoteControl};

/// The control point for a policy, a callback host, both or neither.
///
/// A policy that asks a model gets the one that its settings name, which trusts the CA of `http`.
pub fn control_point(
    policy: Option<Policy>,
    callbacks: Option<RemoteControl>,
    cards: &[AgentCard],
    http: &HttpClient,
) -> Result<Arc<dyn ControlPoint>, Problems> {
    let Some(policy) = policy else {
        return Ok(match callbacks {
            Some(callbacks) => Arc::new(callbacks),
            None => Arc::new(DefaultControl::new(cards)),
        });
    };
    let model = policy.configured_model(http)?;
    let mut builder = PolicyControl::builder(policy, cards);
    if let Some(callbacks) = callbacks {
        builder = builder.callbacks(callbacks);
    }
    if let Some(model) = model {
        builder = builder.model(model);
    }
    Ok(Arc::new(builder.build()?))
}
