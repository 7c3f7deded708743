//! A workflow against agents built on the official Python SDK.

use anyhow::ensure;
use serde_json::json;

use crate::conformance::Report;
use crate::runs::{self, PythonAgents};
use crate::tools;

pub(super) async fn run(report: &mut Report) -> anyhow::Result<()> {
    let workflow = tools::root().join("examples/cross-city/workflow.yaml");
    let agents = PythonAgents::for_workflow(&workflow).await?;
    let policy = json!({ "routes": [{ "to": "repair", "decide": "allow" }, { "decide": "deny" }] });
    for protocol in runs::PROTOCOLS {
        let outcome = runs::run(&workflow, &policy, &agents.options(protocol)).await;
        let outcome = outcome.and_then(|outputs| {
            // The agents echo, so the repair's outputs hold all that came before it.
            let repair = outputs["repair"].to_string();
            ensure!(["east end", "west end"].iter().all(|end| repair.contains(end)), "{repair}");
            Ok(())
        });
        report.record(&format!("cross-city on Python agents over {protocol}"), outcome);
    }
    Ok(())
}
