//! The A2A-T vectors: one `{id, kind, input, expect}` a line.

mod host_flow;
mod parsing;
mod rendering;

use std::path::Path;

use a2a_spec::Json;
use a2a_t_core::Error;
use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::Report;

pub(super) async fn run(path: &Path, report: &mut Report) -> anyhow::Result<()> {
    for line in std::fs::read_to_string(path)?.lines().filter(|line| !line.trim().is_empty()) {
        let vector: Vector = serde_json::from_str(line).with_context(|| line.to_owned())?;
        report.record(&vector.id, vector.check().await);
    }
    Ok(())
}

#[derive(Deserialize)]
struct Vector {
    id: String,
    kind: String,
    input: Json,
    expect: Value,
}

impl Vector {
    async fn check(&self) -> anyhow::Result<()> {
        let Self { input, expect, .. } = self;
        match self.kind.as_str() {
            "prompt" => rendering::prompt(input.decode()?, expect),
            "negotiation" => rendering::negotiation(input.decode()?, expect),
            "context" => parsing::context(&input.decode()?, expect),
            "gate" => parsing::gate(input.decode()?, expect),
            "template_uri" => parsing::template_uri(&input.decode()?, expect),
            "host_flow" => host_flow::run(input.decode()?, expect).await,
            other => bail!("the kind {other:?} is unknown"),
        }
    }
}

/// The value if success was expected, and `None` if the expected error came.
fn unless_expected_error<T>(
    outcome: Result<T, Error>,
    expect: &Value,
) -> anyhow::Result<Option<T>> {
    let Some(wanted) = expect.get("error") else { return Ok(Some(outcome?)) };
    let error = outcome.err().with_context(|| format!("expected the error {wanted}"))?;
    ensure!(
        wanted["code"].is_null() || wanted["code"] == error.code().as_str(),
        "expected {wanted}, got {error}"
    );
    for (name, value) in wanted["facts"].as_object().into_iter().flatten() {
        same(error.fact(name), value)?;
    }
    if let Some(slots) = wanted.get("slots") {
        same(
            Vec::from_iter(error.details().iter().map(|detail| detail.fact("slot_label"))),
            slots,
        )?;
    }
    if let Some(details) = wanted.get("details") {
        same(detail_codes(&error), details)?;
    }
    Ok(None)
}

fn detail_codes(error: &Error) -> Vec<&'static str> {
    error.details().iter().map(|detail| detail.code().as_str()).collect()
}

fn same(actual: impl serde::Serialize, expected: &Value) -> anyhow::Result<()> {
    let actual = serde_json::to_value(actual)?;
    ensure!(actual == *expected, "expected {expected}, got {actual}");
    Ok(())
}
