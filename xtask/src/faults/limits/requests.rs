//! The limits on one request.

use a2a_spec::{AgentInterface, CallContext, ListTasksRequest};
use a2a_transport::Client;
use anyhow::ensure;
use serde_json::json;

use super::edge;
use crate::faults::{BINDINGS, direct_http, saying};

pub(super) async fn of_a2a(url: &str) -> anyhow::Result<()> {
    for binding in BINDINGS {
        let agent = Client::new(direct_http()).connect_to(&AgentInterface::new(binding, url))?;
        let send = async |call, request| Ok(agent.send_message(call, request).await.map(drop)?);
        let named = |limit| format!("{limit} on {binding:?}");
        edge(&named("text bytes"), [BODY - 512, BODY], "16777216", async |bytes| {
            send(CallContext::new(), saying(&"x".repeat(bytes))).await
        })
        .await?;
        edge(&named("extensions"), [128, 129], "at most 128", async |count| {
            let mut call = CallContext::new();
            call.extensions.extend((0..count).map(|number| format!("urn:{number}").into()));
            send(call, saying("hi")).await
        })
        .await?;
        edge(&named("context id bytes"), [1024, 1025], "1024 bytes", async |bytes| {
            let mut request = saying("hi");
            request.message.context_id = Some("c".repeat(bytes).into());
            send(CallContext::new(), request).await
        })
        .await?;
        edge(&named("page size"), [100, 101], "1 to 100", async |size| {
            let request = ListTasksRequest { page_size: Some(size as u32), ..Default::default() };
            Ok(agent.list_tasks(CallContext::new(), request).await.map(drop)?)
        })
        .await?;
    }

    let (rest, hello) = (format!("{url}/message:send"), json!(saying("hi")).to_string());
    let rpc = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "ListTasks", "params": {} });
    edge("body bytes", [BODY, BODY + 1], "413", async |bytes| {
        post(&rest, &[], padded(&hello, bytes)).await
    })
    .await?;
    edge("nesting of data", [100, 101], "deeper than 100", async |levels| {
        let data = format!(r#""data":{}{}"#, "[".repeat(levels), "]".repeat(levels));
        post(&rest, &[], hello.replace(r#""text":"hi""#, &data)).await
    })
    .await?;
    edge("bytes of a JSON-RPC id", [1024, 1025], "1024 bytes", async |bytes| {
        post(url, &[], rpc("i".repeat(bytes - 2)).to_string()).await
    })
    .await?;
    edge("headers", [100, 101], "431", async |count| {
        post(&rest, &vec!["1"; count - OWN_HEADERS], hello.clone()).await
    })
    .await
}

pub(super) async fn of_the_custom_entry(url: &str) -> anyhow::Result<()> {
    let turn = json!({ "input": { "query": "hi" }, "stream": false }).to_string();
    let conversation = |bytes| format!("{url}/v1/p/agents/a/conversations/{}", "c".repeat(bytes));
    edge("custom entry: body bytes", [BODY, BODY + 1], "413", async |bytes| {
        post(&conversation(1), &[], padded(&turn, bytes)).await
    })
    .await?;
    edge("custom entry: conversation id bytes", [1024, 1025], "1024 bytes", async |bytes| {
        post(&conversation(bytes), &[], turn.clone()).await
    })
    .await
}

async fn post(url: &str, more_headers: &[&str], body: String) -> anyhow::Result<()> {
    let request = http::Request::post(url).header("content-type", "application/json");
    let request = request.header("a2a-version", "1.0");
    let request = more_headers.iter().fold(request, |it, value| it.header("x-more", *value));
    let response = direct_http().fetch(request.body(body.into())?, BODY, None).await?;
    let (status, text) = (response.status(), String::from_utf8_lossy(response.body()));
    ensure!(status.is_success() && !text.contains(r#""error":"#), "{status} {text}");
    Ok(())
}

pub(super) fn padded(json: &str, bytes: usize) -> String {
    json.to_owned() + &" ".repeat(bytes - json.len())
}

const BODY: usize = 16 << 20;
/// The two that `post` sets, the host and the length.
const OWN_HEADERS: usize = 4;
