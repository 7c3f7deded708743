//! The limits on what people write.

use std::fmt::Write as _;
use std::io::{self, Read};

use a2a_files::{Document, Period, Variables};
use a2a_t_core::Templates;
use anyhow::ensure;
use serde_json::json;
use workflow_engine::ControlPoint;
use workflow_engine::psop::CheckedWorkflow;
use workflow_host::{Policy, PolicyControl};

use super::{Rig, edge};
use crate::faults::{route_request, task_request};

pub(super) async fn all(rig: &Rig) -> anyhow::Result<()> {
    any_file().await?;
    policies().await?;
    if rig.all {
        largest().await?;
    }
    Ok(())
}

async fn any_file() -> anyhow::Result<()> {
    for name in ["file.json", "file.yaml"] {
        edge(&format!("nesting in {name}"), [120, 121], "too_deep", async |levels| {
            Ok(Document::parse(name, "[".repeat(levels) + &"]".repeat(levels)).map(drop)?)
        })
        .await?;
    }
    edge("bytes that .env expands", [64 << 10, (64 << 10) + 1], "64 KiB", async |bytes| {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, format!("A={}\nB=${{A}}", "x".repeat(bytes)))?;
        Ok(Variables::read(&file).map(drop)?)
    })
    .await?;
    edge("problems that are all listed", [100, 101], "and 1 more", async |count| {
        let twice = Vec::from_iter((0..count).map(|key| format!(r#""{key}": 1, "{key}": 2"#)));
        let problems = Document::parse("file.json", format!("{{{}}}", twice.join(","))).err();
        let shown = problems.map(|it| it.to_string()).unwrap_or_default();
        ensure!(shown.matches("error[").count() == count, "{:?}", shown.lines().last());
        Ok(())
    })
    .await?;
    edge("aliases of nearly 1 MiB", [16, 17], "16 MiB", async |count| {
        let yaml = format!("a: &a {}\nb: [{}]", "x".repeat((1 << 20) - 64), "*a, ".repeat(count));
        Ok(Document::parse("file.yaml", yaml).map(drop)?)
    })
    .await?;
    edge("days of a period", [3650, 3651], "", async |days| {
        format!("{days}d").parse::<Period>().map(drop).map_err(|why| anyhow::anyhow!("{why}"))
    })
    .await?;
    edge("levels of template folders", [16, 17], "16 levels", async |levels| {
        let root = tempfile::tempdir()?;
        std::fs::create_dir_all(root.path().join("templates").join("a/".repeat(levels)))?;
        Ok(Templates::load(&root).map(drop)?)
    })
    .await
}

async fn policies() -> anyhow::Result<()> {
    let expression = |cel: String| control(&json!({ "routes": [{ "cel": cel }] })).map(drop);
    edge("bytes of a policy expression", [4096, 4097], "4096 bytes", async |bytes| {
        expression(format!("intent == '{}'", "x".repeat(bytes - 12)))
    })
    .await?;
    edge("levels of a policy expression", [24, 25], "bad_expression", async |levels| {
        expression(format!("{}true{}", "(".repeat(levels), ")".repeat(levels)))
    })
    .await?;
    edge("bytes of a policy template", [65_000, 65_001], "65000 bytes", async |bytes| {
        control(&json!({ "tasks": [{ "text": "x".repeat(bytes) }] })).map(drop)
    })
    .await?;
    // A turn of the inner loop takes three instructions.
    edge("loops of a policy template, in thousands", [660, 670], "fuel", async |thousands| {
        let inner = "{% for b in range(1000) %}{% endfor %}";
        let text = format!("x{{% for a in range({thousands}) %}}{inner}{{% endfor %}}");
        let control = control(&json!({ "tasks": [{ "text": text }] }))?;
        Ok(control.on_task(task_request()?).await.map(drop)?)
    })
    .await?;
    edge("a policy expression that loops over N x N x N", [99, 100], "iteration", async |side| {
        let list = json!(vec![0; side]);
        let cel = format!("{list}.all(a, {list}.all(b, {list}.all(c, true)))");
        let control = control(&json!({ "routes": [{ "cel": cel }] }))?;
        Ok(control.on_route(route_request()?).await.map(drop)?)
    })
    .await
}

async fn largest() -> anyhow::Result<()> {
    edge("bytes of a file", [1 << 30, (1 << 30) + 1], "1024 MiB", async |bytes| {
        let mut file = tempfile::Builder::new().suffix(".json").tempfile()?;
        let text = io::repeat(b'x').take(bytes as u64 - 4);
        io::copy(&mut b"\"".chain(text).chain(&b"\"\r\n"[..]), &mut file)?;
        Ok(Document::read(&file).map(drop)?)
    })
    .await?;
    edge("steps of a workflow", [1_000_000, 1_000_001], "too_many_steps", async |count| {
        let mut json = String::from(r#"{"steps": ["#);
        for step in 1..count {
            write!(json, r#"{{"name": "s{step}", "next": [{{"step": "s{}"}}]}},"#, step + 1)?;
        }
        write!(json, r#"{{"name": "s{count}"}}]}}"#)?;
        Ok(CheckedWorkflow::from_document(&Document::parse("w.json", json)?).map(drop)?)
    })
    .await
}

fn control(policy: &serde_json::Value) -> anyhow::Result<PolicyControl> {
    let document = Document::parse("policy.json", policy.to_string())?;
    Ok(PolicyControl::builder(Policy::from_document(document, "".as_ref())?, []).build()?)
}
