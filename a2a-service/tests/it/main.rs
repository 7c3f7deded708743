//! The service through its HTTP entries, with remotes on real sockets.

mod agents;
mod cancelling;
mod conversations;
mod crashing;
mod delegation;
mod extending;
mod front_door;
mod heartbeats;
mod parallel;
mod safety;
#[cfg(feature = "sqlite")]
mod stopping;
mod support;
mod traces;
