//! The work that needs a language model: prompts from free text, and judging what a prompt means.
//!
//! [`Settings`] come from a file that the host names. [`OpenAi`] is a [`Provider`] on an HTTP
//! client that the host hands over. A [`Model`] checks each answer against its schema and
//! retries, and an [`Assistant`] puts the A2A-T questions to it.

mod assistant;
mod model;
mod openai;
mod provider;
mod settings;
mod validation;

pub use assistant::Assistant;
pub use model::Model;
pub use openai::{HttpPost, OpenAi};
pub use provider::{
    ChatMessage, ChatRole, Completion, Provider, Providers, Request, Scripted, Usage,
};
pub use settings::{LlmSettings, Settings};
