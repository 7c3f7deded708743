//! The limits of a client.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use a2a_mock::{Mock, MockAgent, Script, Step};
use a2a_spec::{A2aApi, AgentInterface, Binding, CallContext, GetTaskRequest};
use a2a_transport::net::{HttpClient, Identity, ServerTls, TlsPolicy};
use a2a_transport::{CardResolver, Client, Listener, Serving};
use anyhow::ensure;
use axum::Router;
use futures_util::TryStreamExt;
use http::header::CACHE_CONTROL;
use tokio::io::AsyncWriteExt;

use super::apart::skip;
use super::edge;
use super::requests::padded;
use super::slow::{EVENTS_HEAD, finish, late, response, time_edge};
use crate::faults::{BINDINGS, direct_http, saying};

pub(super) async fn all() -> anyhow::Result<()> {
    connecting().await?;
    waiting().await?;
    replies().await?;
    cached_cards().await
}

async fn connecting() -> anyhow::Result<()> {
    let made = rcgen::generate_simple_self_signed(["localhost".into()])?;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, made.cert.pem() + &made.signing_key.serialize_pem())?;
    let tls = ServerTls::new(Identity::from_files(&file, &file, None)?)?;
    let trust = TlsPolicy::trusted_ca(&file)?;
    time_edge(
        "connecting",
        10,
        "no connection within 10s",
        async |tcp, delay| {
            skip(delay).await;
            let (connection, _) = tls.accept(tcp).await?;
            finish(connection, &response(CARD)).await
        },
        async |at| {
            let resolver = CardResolver::new(HttpClient::builder().tls(trust.clone()).build());
            Ok(resolver.resolve(&format!("https://{at}")).await.map(drop)?)
        },
    )
    .await
}

async fn waiting() -> anyhow::Result<()> {
    let sent = format!(r#"{{"task": {TASK}}}"#);
    let agent_at = |address: &str| agent(Binding::Rest, &format!("http://{address}"));
    time_edge("fetching a card", 30, "timed out", late(CARD), async |at| {
        Ok(CardResolver::new(direct_http()).resolve(&format!("http://{at}")).await.map(drop)?)
    })
    .await?;
    time_edge("a call that waits for no work", 60, "timed out", late(TASK), async |at| {
        Ok(agent_at(at)?.get_task(CallContext::new(), GetTaskRequest::new("t")).await.map(drop)?)
    })
    .await?;
    time_edge("a blocking send", 3600, "timed out", late(&sent), async |at| {
        Ok(agent_at(at)?.send_message(CallContext::new(), saying("hi")).await.map(drop)?)
    })
    .await?;
    time_edge(
        "a stream without bytes",
        600,
        "silent for 600s",
        async |mut tcp, delay| {
            tcp.write_all(EVENTS_HEAD.as_bytes()).await?;
            skip(delay).await;
            finish(tcp, &format!("data: {sent}\n\n")).await
        },
        async |at| stream(&*agent_at(at)?).await,
    )
    .await
}

async fn replies() -> anyhow::Result<()> {
    const LIMIT: usize = 16 << 20;
    for binding in BINDINGS {
        for (name, streams) in [("a reply", false), ("an event", true)] {
            let name = format!("text bytes in {name} on {binding:?}");
            edge(&name, [LIMIT - 512, LIMIT], "16777216", async |bytes| {
                let wordy = MockAgent::new("Wordy").steps([Step::reply("x".repeat(bytes))]);
                let mock = Mock::serve(Script::new([wordy])).await?;
                let client = Client::new(direct_http()).require(binding);
                let agent = client.connect_to(client.select(&mock.cards()[0])?)?;
                if streams {
                    return stream(&*agent).await;
                }
                Ok(agent.send_message(CallContext::new(), saying("hi")).await.map(drop)?)
            })
            .await?;
        }
    }
    Ok(())
}

async fn cached_cards() -> anyhow::Result<()> {
    let twice = async |cards: usize, bytes| {
        let asked = Arc::new(AtomicUsize::new(0));
        let (counter, card) = (Arc::clone(&asked), padded(CARD, bytes));
        let server = serve(Router::new().fallback(async move || {
            counter.fetch_add(1, Ordering::Relaxed);
            ([(CACHE_CONTROL, "max-age=3600")], card)
        }))
        .await?;
        let resolver = CardResolver::new(direct_http());
        for number in (0..cards).chain([0]) {
            resolver.resolve(&format!("{}/{number}.json", server.url())).await?;
        }
        ensure!(asked.load(Ordering::Relaxed) == cards, "fetched again");
        Ok(())
    };
    edge("cached cards", [1024, 1025], "fetched again", async |cards| twice(cards, 100).await)
        .await?;
    let sizes = [256 << 10, (256 << 10) + 1];
    edge("bytes of a cached card", sizes, "fetched again", async |bytes| twice(1, bytes).await)
        .await
}

/// A server that answers everything with `json`, padded to this length.
pub(super) async fn answering(json: &str, bytes: usize) -> anyhow::Result<Serving> {
    let body = bytes::Bytes::from(padded(json, bytes));
    serve(Router::new().fallback(async move || body)).await
}

async fn serve(router: Router) -> anyhow::Result<Serving> {
    Ok(Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(router))
}

fn agent(binding: Binding, url: &str) -> anyhow::Result<Arc<dyn A2aApi>> {
    Ok(Client::new(direct_http()).connect_to(&AgentInterface::new(binding, url))?)
}

async fn stream(agent: &dyn A2aApi) -> anyhow::Result<()> {
    let events = agent.send_streaming_message(CallContext::new(), saying("hi")).await?;
    ensure!(events.try_collect::<Vec<_>>().await?.len() == 1, "the event is missing");
    Ok(())
}

const CARD: &str = r#"{"name": "Slow"}"#;
const TASK: &str = r#"{"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_COMPLETED"}}"#;
