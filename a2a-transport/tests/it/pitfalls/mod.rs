//! Faults that other A2A stacks have had, each tried on every binding where it could occur.
//!
//! Number 13, events between replicas, is a matter of the store and is tested in `a2a-server`.

mod cards;
mod encoding;
mod framing;
mod lifecycle;
mod push;
mod timeouts;
