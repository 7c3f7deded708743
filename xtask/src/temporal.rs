//! The tests that need a Temporal server. One `cargo test` runs them all, so the SDK is built once.

use std::path::Path;

use anyhow::Context;

use crate::suites;

/// Tells the corpus test where the corpora are.
pub(crate) const CORPORA: &str = "A2AT_CORPORA";

/// With a folder of corpora, the engine's cases are run too.
pub(crate) fn run(corpora: Option<&Path>) -> anyhow::Result<()> {
    let mut selection = vec!["-p", "a2at", "--features", "a2at/temporal"];
    let variable;
    if let Some(folder) = corpora {
        let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
        variable = format!("env.{CORPORA}={}", serde_json::to_string(&folder)?);
        selection.extend(["-p", "xtask", "--features", "xtask/temporal", "--config", &variable]);
    }
    suites::run("temporal", "temporal", &selection)
}
