//! The content of A2A-T, TM Forum's telecom extensions to A2A.

mod activation;
mod error;
mod extension;
mod gate;
mod language;
mod negotiation;
mod prompt;
mod sections;
mod template_uri;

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
