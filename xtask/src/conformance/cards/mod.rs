//! Real agent cards: each must load, keep its security, and be called as it demands.

use std::path::Path;
use std::sync::Arc;

use a2a_mock::{Mock, Script};
use a2a_spec::{AgentCard, CallContext, Connector, Delivery, Message, Part, SendMessageRequest};
use a2a_transport::Client;
use a2a_transport::net::HttpClient;
use anyhow::{Context, bail, ensure};
use credentials::{AuthenticatingConnector, Credentials};
use serde_json::{Map, Value, json};

use super::Report;

pub(super) async fn run(folder: &Path, report: &mut Report) -> anyhow::Result<()> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        files.extend(Some(entry?.path()).filter(|path| path.extension() == Some("json".as_ref())));
    }
    files.sort();
    for file in files {
        report.record(&file.display().to_string(), check_file(&file).await);
    }
    Ok(())
}

async fn check_file(file: &Path) -> anyhow::Result<()> {
    let written: Value = serde_json::from_slice(&std::fs::read(file)?)?;
    let written = written["agentCards"].as_array().cloned().unwrap_or_else(|| vec![written]);
    let cards = workflow_host::load_cards([file])?;
    ensure!(cards.len() == written.len(), "{} of {} cards loaded", cards.len(), written.len());
    for (card, written) in cards.iter().zip(&written) {
        check(card, written).await.with_context(|| card.name.clone())?;
    }
    Ok(())
}

async fn check(card: &AgentCard, written: &Value) -> anyhow::Result<()> {
    ensure!(written["name"] == card.name, "the name changed");
    Client::new(HttpClient::new()).select(card)?;

    let normal = serde_json::to_value(card)?;
    let again: AgentCard = serde_json::from_str(&serde_json::to_string(card)?)?;
    ensure!(again == *card, "reading it a second time changes it");

    let (before, after) = (requirements(written), requirements(&normal));
    ensure!(before == after, "the requirements {before:?} became {after:?}");
    for (name, scheme) in written["securitySchemes"].as_object().into_iter().flatten() {
        let kept = details(&normal["securitySchemes"][name]);
        if let Some(lost) = details(scheme).iter().find(|detail| !kept.contains(detail)) {
            bail!("the scheme `{name}` lost {lost:?}");
        }
    }
    is_enforced(card, !before.is_empty() && before.iter().all(|it| !it.is_empty())).await
}

/// Each alternative as scheme names with their scopes, from either generation of card.
fn requirements(card: &Value) -> Vec<Vec<(&str, Vec<&str>)>> {
    let list = card["securityRequirements"].as_array().or(card["security"].as_array());
    let alternatives = list.into_iter().flatten().map(|alternative| {
        let schemes = alternative.get("schemes").unwrap_or(alternative);
        let scoped = schemes.as_object().into_iter().flatten();
        let bare = schemes.as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut schemes = Vec::from_iter(bare.map(|name| (name, Vec::new())));
        schemes.extend(scoped.map(|(name, scopes)| (name.as_str(), details(scopes))));
        schemes.sort();
        schemes
    });
    alternatives.collect()
}

/// The strings in `value`, apart from the `type` that normalising turns into a key.
fn details(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) if !text.is_empty() => vec![text],
        Value::Array(items) => items.iter().flat_map(details).collect(),
        Value::Object(members) => {
            members.iter().filter(|(key, _)| *key != "type").flat_map(|it| details(it.1)).collect()
        }
        _ => Vec::new(),
    }
}

/// Calls a mock in this process under `card`, without credentials and then with them.
async fn is_enforced(card: &AgentCard, demands_credentials: bool) -> anyhow::Result<()> {
    let mock = Mock::in_process(Script::echo());
    let echo = mock.cards().first().and_then(|echo| mock.api(&echo.name)).context("no mock")?;
    let call = async |credentials| {
        let echo = Arc::clone(&echo);
        let inner = move |_: &AgentCard| Ok(Arc::clone(&echo));
        let agent =
            AuthenticatingConnector::new(inner, credentials, HttpClient::new()).connect(card)?;
        let request = SendMessageRequest::new(Message::user([Part::text("Hello")]));
        agent.send_message(CallContext::new(), request).await
    };
    let held_back =
        call(Credentials::default()).await.is_err_and(|it| it.delivery() == Delivery::NotSent);
    ensure!(held_back == demands_credentials, "without credentials, held back: {held_back}");

    let entry = |scheme: &String| (scheme.clone(), json!({"token": "sample"}));
    let file = json!({ &card.name: Map::from_iter(card.security_schemes.keys().map(entry)) });
    call(Credentials::from_json(&file.to_string(), None)?).await?;
    Ok(())
}
