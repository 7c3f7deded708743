//! The engine through its public API.

mod centers;
mod extensions;
mod psop;
