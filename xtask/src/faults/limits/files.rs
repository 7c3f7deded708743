//! The limits on what people write.

use a2a_files::{Document, Period};
use a2a_t_core::Templates;
use serde_json::json;
use workflow_engine::ControlPoint;
use workflow_host::{Policy, PolicyControl};

use super::edge;
use crate::faults::{route_request, task_request};

pub(super) async fn all() -> anyhow::Result<()> {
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
    .await?;
    edge("loops of a policy template, in thousands", [300, 2000], "fuel", async |thousands| {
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

fn control(policy: &serde_json::Value) -> anyhow::Result<PolicyControl> {
    let document = Document::parse("policy.json", policy.to_string())?;
    Ok(PolicyControl::builder(Policy::from_document(document, "".as_ref())?, []).build()?)
}
