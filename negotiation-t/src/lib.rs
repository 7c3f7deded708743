//! Both sides of Negotiation-T as state machines that do no I/O and can be stored.

mod agent;
mod answer;
mod host;
mod open;
mod proposal;

pub use a2a_t_core::{
    Extension, Item, Kind, Language, NegotiationContext, Performative, Prompt, Propose, Reply,
};
pub use agent::{AgentError, Negotiation, Outcome, Received, Terms};
pub use answer::{Answer, Form};
pub use host::{Host, HostError, Mode, Observed};
pub use open::OpenNegotiations;
pub use proposal::Proposal;
