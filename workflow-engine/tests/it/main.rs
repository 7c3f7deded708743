//! The engine through its public API.

mod extensions;
mod psop;
