//! Both sides of Negotiation-T, the A2A-T extension with which an agent asks its host for missing
//! data, a clearer intent or a verdict on feasibility.
//!
//! [`Host`] and [`Negotiation`] are state machines. They do no I/O, read no clock and can be
//! stored with serde. [`Intake`] is the agent's machine applied to the slots of a request.
//!
//! ```
//! use negotiation_t::{Extension, Host, Item, Negotiation, Observed, Propose, Received, Reply, Terms};
//!
//! let activated = [Extension::Negotiation.uri().into()];
//! let mut host = Host::new(&activated, 3);
//! let mut agent = Negotiation::new(&activated, "context-1".into(), None, Terms::default())?;
//!
//! let question = agent.propose(&Propose::information([Item::named("Area")]))?;
//! let Observed::Ask(proposal) = host.observe_message(&question)? else { panic!("no proposal") };
//!
//! // The reply takes its id, round, type and language from the proposal.
//! let reply = proposal.accept([("Area", "Leith Docks")])?;
//! let reply = reply.to_message(a2a_spec::Role::User).with_context("context-1");
//! host.reply(&reply.extensions, &reply.metadata)?;
//!
//! let values = Reply::Information(vec![Item::new("Area", "Leith Docks")]);
//! assert_eq!(agent.receive(&reply)?, Received::Accepted(values));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod answer;
mod host;
mod intake;
mod open;
mod proposal;

/// The A2A types that this crate takes and returns.
pub use a2a_spec;
pub use a2a_t_core::{
    Extension, Item, Kind, Language, NegotiationContext, Performative, Prompt, Propose, Reply,
};
pub use agent::{AgentError, Negotiation, Outcome, Received, Terms};
pub use answer::{Answer, Form};
pub use host::{Host, HostError, Mode, Observed};
pub use intake::{Intake, Request, Step};
pub use open::OpenNegotiations;
pub use proposal::Proposal;
