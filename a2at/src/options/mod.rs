//! Groups of options that several commands share.

pub(crate) mod connect;
pub(crate) mod listen;
