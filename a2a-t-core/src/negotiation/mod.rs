//! The content of Negotiation-T messages. Who may send what, and when, is up to `negotiation-t`.

mod content;
mod context;
mod data;
mod headings;
mod items;
mod parse;
mod render;

pub use content::{Kind, NegotiationContent, Propose, Reply};
pub use context::{NegotiationContext, Performative};
pub use data::{FeasibilityAction, NegotiationData};
pub use items::Item;
pub use parse::NegotiationMessage;
