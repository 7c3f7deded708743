//! The serving side, as far as it is the same on every binding.

mod builder;
mod call;
mod card;
#[cfg(feature = "__json")]
pub(crate) mod json;
mod service;
mod site;

pub use builder::{ServiceBuilder, ServiceError};
pub(crate) use call::Call;
pub use service::A2aService;
