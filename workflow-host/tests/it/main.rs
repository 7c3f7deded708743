//! Tests of the control points and hosts, through real runs against scripted agents.

mod answers;
mod callbacks;
mod cards;
#[cfg(feature = "console")]
mod console;
mod default_control;
mod policy;
mod policy_check;
mod proposals;
mod python;
mod served;
mod support;
