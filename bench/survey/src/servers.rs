//! The binary's servers: starting, admitting callers, and the console's API.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::SqliteStore;
use a2a_server::{AgentServer, Echo};
use a2a_transport::net::HttpClient;
use anyhow::{Context, ensure};
use bench_common::Cost;
use http::Request;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::Case;
use crate::command_line::Project;

pub fn cases(a2at: &Path) -> Vec<Case> {
    let [a, b, c] = [(); 3].map(|()| a2at.to_owned());
    let console = |name, path: &'static str| {
        let a2at = a2at.to_owned();
        Case::new(format!("a2at console, {name} of N steps"), 100, move |steps| {
            console(a2at.clone(), path, steps)
        })
    };
    vec![
        Case::new("a2at serve, start on N stored tasks", 10_000, move |n| start(a.clone(), n)),
        Case::new("a2at mock, a send with one of N tokens", 1000, move |n| token(b.clone(), n)),
        Case::new("a2at mock, a send with a JWT of N roles", 10, move |n| jwt(c.clone(), n)),
        console("a run", ""),
        console("the layout", "/layout"),
        console("the events", "/events"),
    ]
}

async fn start(a2at: PathBuf, tasks: usize) -> anyhow::Result<Cost> {
    let project = Project::new(a2at, 1).await?;
    let store = Arc::new(SqliteStore::open(project.path().join("tasks.db")).await?);
    let server = AgentServer::builder(crate::bindings::card(), Echo).store(store).build();
    crate::stores::fill(&*server.api(), tasks).await?;
    server.shutdown(Duration::ZERO).await;
    drop(server);
    bench_common::measure(1, || {
        let project = project.clone();
        async move {
            let (mut process, url) =
                listen(&project, "serve --remote echo={url} --store tasks.db").await?;
            fetch(&HttpClient::new(), Request::get(format!("{url}/ready")).body("")?, "ready")
                .await?;
            process.kill().await?;
            Ok(1)
        }
    })
    .await
}

async fn token(a2at: PathBuf, tokens: usize) -> anyhow::Result<Cost> {
    let project = Project::new(a2at, 1).await?;
    let lines = String::from_iter((0..tokens).map(|at| format!("caller{at}: token-{at:032}\n")));
    std::fs::write(project.path().join("tokens.yaml"), lines)?;
    send(&project, "mock --bearer-tokens tokens.yaml", &format!("token-{:032}", tokens / 2)).await
}

async fn jwt(a2at: PathBuf, roles: usize) -> anyhow::Result<Cost> {
    let project = Project::new(a2at, 1).await?;
    let keys = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    std::fs::write(project.path().join("key.pem"), keys.public_key_pem())?;
    let roles = Vec::from_iter((0..roles).map(|at| format!("network-operator-{at}")));
    let claims = json!({ "sub": "operator", "aud": "echo", "exp": u32::MAX, "roles": roles });
    let key = EncodingKey::from_ec_der(keys.serialized_der());
    let token = jsonwebtoken::encode(&Header::new(jsonwebtoken::Algorithm::ES256), &claims, &key)?;
    send(&project, "mock --jwt-audience echo --jwt-keys key.pem", &token).await
}

async fn send(project: &Project, arguments: &str, token: &str) -> anyhow::Result<Cost> {
    let (_process, url) = listen(project, arguments).await?;
    let request = Request::post(format!("{url}/message:send"))
        .header("authorization", format!("Bearer {token}"))
        .header("content-type", "application/json")
        .header("a2a-version", "1.0");
    repeat(request.body(SEND)?, "TASK_STATE_COMPLETED").await
}

async fn console(a2at: PathBuf, path: &str, steps: usize) -> anyhow::Result<Cost> {
    let project = Project::new(a2at, steps).await?;
    project.store_a_run().await?;
    let (_process, url) = listen(&project, "console").await?;
    let expected = if path == "/layout" { "edges".into() } else { format!("s{}", steps - 1) };
    repeat(Request::get(format!("{url}/api/runs/stored{path}")).body("")?, &expected).await
}

/// The server ends when its process is dropped.
async fn listen(project: &Project, arguments: &str) -> anyhow::Result<(Child, String)> {
    let mut command = project.command(&format!("{arguments} --listen 127.0.0.1:0"));
    command.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut process = command.spawn()?;
    let mut lines = BufReader::new(process.stdout.as_mut().context("no pipe")?).lines();
    let url = lines.next_line().await?.with_context(|| format!("`{arguments}` did not start"))?;
    Ok((process, url.trim_end_matches('/').to_owned()))
}

async fn repeat(request: Request<&'static str>, expected: &str) -> anyhow::Result<Cost> {
    let http = HttpClient::new();
    bench_common::measure(1, || {
        let (http, request, expected) = (http.clone(), request.clone(), expected.to_owned());
        async move { fetch(&http, request, &expected).await.map(|()| 1) }
    })
    .await
}

async fn fetch(
    http: &HttpClient,
    request: Request<&'static str>,
    expected: &str,
) -> anyhow::Result<()> {
    let reply = http.fetch(request.map(Into::into), usize::MAX, None).await?;
    let text = str::from_utf8(reply.body())?;
    ensure!(reply.status().is_success() && text.contains(expected), "{text:.200}");
    Ok(())
}

const SEND: &str =
    r#"{"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Go"}]}}"#;
