//! Where to listen, and whom to let in.
