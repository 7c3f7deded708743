//! Groups of options that several commands share.

pub(crate) mod connect;
pub(crate) mod host;
pub(crate) mod listen;
pub(crate) mod state;
