//! The limits of the console.

use a2a_transport::net::ResponseBody;
use anyhow::{Context, ensure};
use http::Request;
use serde_json::{Value, json};

use super::{Rig, edge, stayed_small};
use crate::faults::direct_http;
use crate::tools::Peer;

pub(super) async fn all(rig: &Rig) -> anyhow::Result<()> {
    edge("the console's event streams", [256, 257], "256 event streams", async |count| {
        let (_server, run) = parked(rig, 1, |_| Vec::new()).await?;
        let mut open = Vec::new();
        for _ in 0..count {
            open.push(send(Request::get(format!("{run}/events")), "").await?);
        }
        Ok(())
    })
    .await?;
    if !rig.all {
        return Ok(());
    }
    let draw = async |(server, run): (Peer, String)| {
        send(Request::get(format!("{run}/layout")), "").await?;
        stayed_small(&server)
    };
    edge("steps and edges of a drawn chain", [9_999, 10_001], "too_large", async |size| {
        let count = size.div_ceil(2);
        draw(parked(rig, count, |step| Vec::from_iter((step + 1..count).take(1))).await?).await
    })
    .await?;
    // With 199 steps the edges span 19,898 rows, and with 200 they span 20,098.
    edge("drawn steps that each also lead to the last", [199, 200], "too_large", async |count| {
        let next =
            |step| (step + 1..count).filter(|&to| to == step + 1 || to == count - 1).collect();
        draw(parked(rig, count, next).await?).await
    })
    .await
}

/// A service, and the URL of its run of `count` steps, which waits at the first.
async fn parked(
    rig: &Rig,
    count: usize,
    next: impl Fn(usize) -> Vec<usize>,
) -> anyhow::Result<(Peer, String)> {
    let steps = Vec::from_iter((0..count).map(|step| {
        let edges = Vec::from_iter(next(step).iter().map(|to| json!({ "step": format!("s{to}") })));
        let subtasks = json!([{ "agent": "Probe", "description": "Measure" }]);
        json!({ "name": format!("s{step}"), "subtasks": subtasks, "next": edges })
    }));
    for (name, content) in [
        ("drawn.json", json!({ "name": "Drawn", "steps": steps })),
        ("probe.json", json!({ "agents": [{ "name": "Probe" }] })),
        ("ask.json", json!({ "tasks": [{ "decide": "ask" }] })),
    ] {
        std::fs::write(rig.folder.path().join(name), content.to_string())?;
    }
    let serve = "serve --store memory --workflow drawn.json --mock probe.json --policy ask.json";
    let server = rig.start(&format!("{serve} --state console-{count}")).await?;
    let runs = format!("{}/console/api/runs", server.address);
    let started = send(Request::post(&runs), r#"{"intent": "Wait"}"#).await?;
    let run: Value = serde_json::from_slice(&started.bytes(1 << 20).await?)?;
    Ok((server, format!("{runs}/{}", run["id"].as_str().context("the run has no id")?)))
}

async fn send(request: http::request::Builder, body: &'static str) -> anyhow::Result<ResponseBody> {
    let request = request.header("content-type", "application/json").body(body.into())?;
    let (head, body) = direct_http().send(request, None).await?.into_parts();
    ensure!(head.status.is_success(), "{} {:?}", head.status, body.bytes(1 << 20).await?);
    Ok(body)
}
