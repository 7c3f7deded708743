//! Journaled runs.

mod cutting;
mod people;
mod resuming;
mod retrying;
mod storage;

use workflow_engine::psop::CheckedWorkflow;
use workflow_engine::{CallbackError, Callbacks};

use crate::support::{host, local, remote, workflow};

/// A diagnosis, and a repair that depends on a condition.
fn repair() -> CheckedWorkflow {
    workflow([local("diagnose").then_if("repair", "yes"), remote("repair", "site")])
}

fn asks_about_edges() -> Callbacks {
    host().on_route(|_| async { Err(CallbackError::ask("Repair?")) })
}
