//! The engine through its public API.

mod centers;
mod extensions;
mod psop;

mod durability;
mod events;
mod grammar;
mod limits;
mod model;
mod negotiating;
mod sending;
mod steps;
mod support;
