//! The content of A2A-T, TM Forum's telecom extensions to A2A: Task-T, Notification-T,
//! Authorization-T and Negotiation-T.
//!
//! A prompt is Markdown in a message's metadata. This crate renders one from data and reads one
//! back, without a language model, a network or a runtime.
//!
//! ```
//! use a2a_spec::Role;
//! use a2a_t_core::{Builtin, Extension, Language, Slots, Templates};
//!
//! let templates = Templates::builtin();
//! let slots = Slots::from_iter([
//!     ("task_object", "Access port: N42-7-5"),
//!     ("task_context", "Category: private line interruption\nOSS event number: 0417"),
//! ]);
//! let prompt = templates.render(&Builtin::PrivateLineComplaint.uri(), Language::EnUs, &slots)?;
//! let message = prompt.to_message(Role::User);
//!
//! // The agent's side: the receiver gate, then the same values.
//! let reading = templates.read(Extension::Task, &message.metadata)?;
//! assert_eq!(reading.slots, slots);
//! # Ok::<(), a2a_t_core::Error>(())
//! ```
//!
//! Negotiation messages are typed: see [`NegotiationContent`]. The crate `negotiation-t` holds
//! the rules of who may send which.
//!
//! # Features
//!
//! `llm` adds the module of that name: generation from free text and validation by a model.

mod activation;
mod error;
mod extension;
mod gate;
mod language;
#[cfg(feature = "llm")]
pub mod llm;
mod negotiation;
mod prompt;
mod sections;
mod template_uri;
mod templates;

pub use activation::{ActivationError, check_outgoing, check_standalone};
pub use error::{Code, Error};
pub use extension::Extension;
pub use gate::Gate;
pub use language::Language;
pub use negotiation::{
    FeasibilityAction, Item, Kind, NegotiationContent, NegotiationContext, NegotiationData,
    NegotiationMessage, Performative, Propose, Reply,
};
pub use prompt::Prompt;
pub use sections::Sections;
pub use template_uri::TemplateUri;
pub use templates::{Builtin, Reading, Scenario, Slot, Slots, Template, Templates};
