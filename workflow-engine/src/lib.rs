//! Runs PSOP workflows against A2A agents.

#[cfg(feature = "centers")]
pub mod centers;
pub mod extensions;
pub mod psop;
