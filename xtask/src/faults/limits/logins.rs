//! The limits of logins and centers.

use std::sync::Arc;

use a2a_mock::{Mock, Script};
use a2a_spec::{CallContext, Connector};
use credentials::server::JwtKeys;
use credentials::{AuthenticatingConnector, Credentials};
use serde_json::json;
use workflow_engine::centers::{AccountAuth, BaseUrl, OrchestrationClient, RegistryClient};

use super::calling::answering;
use super::edge;
use super::slow::{late, time_edge};
use crate::faults::{direct_http, saying};

pub(super) async fn all() -> anyhow::Result<()> {
    fetch("a login", [30, 1 << 20], TOKEN, log_in).await?;
    fetch("a JWK set", [10, 1 << 20], KEYS, async |url| {
        Ok(JwtKeys::from_url(url.parse()?, direct_http()).await.map(drop)?)
    })
    .await?;
    fetch("the registry's cards", [30, 16 << 20], r#"{"agentCards": []}"#, async |url| {
        Ok(RegistryClient::new(url.parse()?, direct_http()).cards().await.map(drop)?)
    })
    .await?;
    fetch("a center's workflow", [30, 16 << 20], r#"{"data": {}}"#, async |url| {
        Ok(center(url)?.load("w").await.map(drop)?)
    })
    .await?;
    fetch("a search", [120, 16 << 20], FOUND, async |url| search(url, 1, 1).await).await?;
    edge("a center's login, in bytes", [64 << 10, (64 << 10) + 1], "65536", async |bytes| {
        let server = answering(TOKEN, bytes).await?;
        let base: BaseUrl = server.url().parse()?;
        let account = AccountAuth::new(&base, "ann", &"secret".into(), direct_http())?;
        Ok(center(server.url())?.with_auth(Arc::new(account)).load("w").await.map(drop)?)
    })
    .await?;

    let server = answering(FOUND, FOUND.len()).await?;
    edge("characters of an intent", [10_000, 10_001], "10000 characters", async |length| {
        search(server.url(), length, 1).await
    })
    .await?;
    edge("results of a search", [20, 21], "20 results", async |results| {
        search(server.url(), 1, results.try_into()?).await
    })
    .await
}

/// Tries both the time and the size of the `reply` that `call` gets from a URL.
pub(super) async fn fetch(
    name: &str,
    [seconds, bytes]: [usize; 2],
    reply: &str,
    call: impl AsyncFn(&str) -> anyhow::Result<()> + Sync,
) -> anyhow::Result<()> {
    let at = async |address: &str| call(&format!("http://{address}")).await;
    time_edge(name, seconds, "timed out", late(reply), at).await?;
    edge(&format!("{name}, in bytes"), [bytes, bytes + 1], &bytes.to_string(), async |size| {
        call(answering(reply, size).await?.url()).await
    })
    .await
}

async fn log_in(url: &str) -> anyhow::Result<()> {
    let entry = json!({"login_url": url, "username": "ann", "password": "secret"});
    let credentials = Credentials::from_json(&json!({"Echo": {"b": entry}}).to_string(), None)?;
    let card = r#"{"name": "Echo", "security": [{"b": []}], "securitySchemes": {"b": {"scheme": "Bearer"}}}"#;
    let mock = Mock::in_process(Script::echo());
    let connector = AuthenticatingConnector::new(mock.connector(), credentials, direct_http());
    let agent = connector.connect(&serde_json::from_str(card)?)?;
    Ok(agent.send_message(CallContext::new(), saying("hi")).await.map(drop)?)
}

fn center(url: &str) -> anyhow::Result<OrchestrationClient> {
    Ok(OrchestrationClient::new(url.parse()?, direct_http()))
}

async fn search(url: &str, characters: usize, results: u8) -> anyhow::Result<()> {
    Ok(center(url)?.search(&"线".repeat(characters), results).await.map(drop)?)
}

const TOKEN: &str = r#"{"access_token": "t", "token_type": "Bearer", "expires_in": 60}"#;
const KEYS: &str = r#"{"keys": [{"kty": "OKP", "crv": "Ed25519",
    "x": "wf3RHChL_GsvOvUAPDXMHWZBsPyjE50yjOYHufo-i0k"}]}"#;
const FOUND: &str = r#"{"data": []}"#;
