//! Credentials on the command line: they reach their own peer and nothing else.

mod jwt;
mod model;
mod plain;
mod tls;

use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::Router;
use credentials::SecretKey;
use http::StatusCode;
use http::request::Parts;
use rustix::process::Signal;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::support::{Finished, Running, a2at};

#[tokio::test]
async fn a_generated_key_encrypts_a_line_from_stdin() {
    let folder = TempDir::new().unwrap();
    let key = Finished::of(&mut a2at(folder.path(), &["secret", "keygen"])).await.exits(0).stdout;
    let encrypt = async |key: &str, input: &str| {
        fs::write(folder.path().join("input"), input).unwrap();
        let mut command = a2at(folder.path(), &["secret", "encrypt"]);
        command
            .env(SecretKey::VARIABLE, key)
            .stdin(File::open(folder.path().join("input")).unwrap());
        Finished::of(&mut command).await
    };

    let value = encrypt(&key, " 口令 \r\n").await.exits(0).stdout;

    assert_eq!(
        SecretKey::from_hex(&key).unwrap().decrypt(&value).unwrap().expose_secret(),
        " 口令 "
    );
    assert!(encrypt("", "x").await.exits(2).stderr.contains("set A2AT_CRED_KEY"));
    assert!(encrypt("abc", "x").await.exits(2).stderr.contains("64 hex digits"));
    assert!(encrypt(&key, "\n").await.exits(2).stderr.contains("no secret"));
}

#[tokio::test]
async fn search_logs_in_and_prints_the_centers_text_as_text() {
    let site = Site::start().await;
    let search = async |args: &[&str]| {
        Finished::of(site.a2at(&["search", "--center", &site.url("center")]).args(args)).await
    };

    assert_eq!(search(&["repair"]).await.exits(0).stdout, "w  0.50  Repair\\u{1b}[2J\n");
    assert_eq!(search(&["repair", "--json"]).await.exits(0).json_lines()[0]["workflow_id"], "w");
    search(&["repair", "--top", "21"]).await.exits(2);
    let unreadable = search(&["repair", "--ca", "missing.pem"]).await.exits(2);
    assert!(unreadable.stderr.contains("missing.pem"));
}

#[tokio::test]
async fn the_proxy_variables_are_obeyed() {
    let site = Site::start().await;
    let mut search = site.a2at(&["search", "repair", "--center", "http://center.invalid"]);
    search
        .env_remove("HTTP_PROXY")
        .env("http_proxy", &site.origin)
        .env("A2AT_ALLOW_PLAIN_HTTP", "center.invalid")
        .env("NO_PROXY", "other.invalid");

    assert!(Finished::of(&mut search).await.exits(0).stdout.contains("Repair"));
}

#[tokio::test]
async fn a_run_at_trace_level_shows_and_stores_no_secret() {
    let site = Site::start().await;
    let agent = site.start_agent().await;

    for protocol in ["jsonrpc", "rest", "grpc"] {
        let run = site.run("w", &["--protocol", protocol, "--run-id", protocol]).await.exits(0);
        let run_id = format!("executionId={protocol}");
        for logged in ["authorization: ***", r#""role": "ROLE_USER""#, &run_id] {
            assert!(run.stderr.contains(logged), "{logged} is not in {}", run.stderr);
        }
        site.keep(protocol, &run);
        let show = ["show", protocol, "--state", "state", "--json"];
        site.keep(&format!("{protocol}-show"), &Finished::of(&mut site.a2at(&show)).await.exits(0));
    }
    let refused = site.run("refused", &[]).await.exits(1);
    assert!(refused.stdout.contains("*** is no good"), "{}", refused.stdout);
    site.keep("refused", &refused);
    agent.stop(Signal::TERM).await;

    for (path, credential) in site.seen.lock().unwrap().iter() {
        let expected = match path.split('/').nth(1).unwrap() {
            "registry" => "Bearer planted-registry",
            "center" if !path.ends_with("/token") => "Bearer planted-center",
            "quoter" => "Bearer planted-session",
            _ => "",
        };
        assert_eq!(credential, expected, "{path}");
    }
    let key = site.key.to_hex();
    for folder in ["output", "state"] {
        assert_clean(&site.folder.path().join(folder), &["planted", key.expose_secret()]);
    }
}

#[tokio::test]
async fn two_hundred_tasks_cause_one_login() {
    let site = Site::start().await;
    let _agent = site.start_agent().await;

    site.run("wide", &[]).await.exits(0);

    assert_eq!(site.seen.lock().unwrap().iter().filter(|(path, _)| path == "/login").count(), 1);
}

#[tokio::test]
async fn a_missing_key_fails_at_start_and_names_the_entry() {
    let site = Site::start().await;
    let _agent = site.start_agent().await;
    let (center, registry) = (site.url("center"), site.url("registry"));
    let mut run = site.a2at(&["run", "w", "--center", &center, "--registry", &registry]);
    run.args(["--credentials", "credentials.json", "--no-journal"]).env_remove(SecretKey::VARIABLE);

    let stderr = Finished::of(&mut run).await.exits(2).stderr;

    assert!(
        stderr.contains("`Repair.bearerAuth.request_fields.value`: there is no encryption key")
    );
}

#[tokio::test]
async fn a_server_takes_any_of_its_ways_in_and_nothing_else() {
    let site = Site::start().await;
    site.write("keys.yaml", "ann: a-key");
    site.write("tokens.yaml", "bo: b-token");
    let mut mock = site.a2at(&["mock", "--listen", "0", "--api-keys", "keys.yaml"]);
    mock.args(["--bearer-tokens", "tokens.yaml"]).env_remove("RUST_LOG");
    let mut agent = Running::start(&mut mock);
    let url = agent.line().await;

    for (entry, exit) in [
        ("apiKeyAuth: {api_key: a-key}", 0),
        ("bearerAuth: {token: b-token}", 0),
        ("bearerAuth: {token: a-key}", 1),
    ] {
        site.write("caller.yaml", &format!("Echo: {{{entry}}}"));
        let mut send = site.a2at(&["send", &url, "Hello", "--credentials", "caller.yaml"]);
        Finished::of(&mut send).await.exits(exit);
    }
}

#[track_caller]
fn assert_clean(path: &Path, secrets: &[&str]) {
    if let Ok(entries) = path.read_dir() {
        return entries.for_each(|entry| assert_clean(&entry.expect("an entry").path(), secrets));
    }
    let content = fs::read(path).expect("a file");
    for line in String::from_utf8_lossy(&content).lines() {
        assert!(!secrets.iter().any(|it| line.contains(it)), "{}: {line}", path.display());
    }
}

/// A center, a registry, a login server and an agent that quotes the tokens it refuses, all on one
/// port. Every secret starts with `planted`.
struct Site {
    folder: TempDir,
    origin: String,
    key: SecretKey,
    cards: Arc<Mutex<Vec<Value>>>,
    /// The path and `Authorization` of each request.
    seen: Arc<Mutex<Vec<(String, String)>>>,
}

impl Site {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let site = Self {
            folder: TempDir::new().expect("a folder"),
            origin: format!("http://{}", listener.local_addr().expect("an address")),
            key: SecretKey::generate().expect("a key"),
            cards: Arc::default(),
            seen: Arc::default(),
        };
        let (cards, seen) = (Arc::clone(&site.cards), Arc::clone(&site.seen));
        let serve = async move |head: Parts, body: String| {
            let token =
                head.headers.get("authorization").map_or("", |it| it.to_str().expect("text"));
            seen.lock().expect("a lock").push((head.uri.path().into(), token.into()));
            let (status, reply) = answer(head.uri.path(), &body, &cards.lock().expect("a lock"));
            (status, axum::Json(reply))
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());

        let password = site.key.encrypt("planted-password").expect("a value");
        let login = json!({"login_url": site.url("login"), "request_fields": {"value": password}});
        let file = json!({"Repair": {"bearerAuth": login}, "Quoter": {"bearerAuth": login}});
        site.write("credentials.json", &file.to_string());
        fs::create_dir(site.folder.path().join("output")).expect("a folder");
        site
    }

    /// Starts a mock that wants TLS, a client certificate and the login's token, and registers it.
    async fn start_agent(&self) -> Running {
        for name in ["server", "client"] {
            let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).expect("a pair");
            self.write(
                &format!("{name}.pem"),
                &(made.cert.pem() + &made.signing_key.serialize_pem()),
            );
        }
        self.write("mock.yaml", "agents: [{name: Repair}]");
        let log = File::create(self.folder.path().join("output/agent")).expect("a file");
        let mut mock =
            self.a2at(&["mock", "mock.yaml", "--listen", "0", "--tls-cert", "server.pem"]);
        mock.args(["--tls-key", "server.pem", "--tls-client-ca", "client.pem"]);
        let mut agent =
            Running::start(mock.env("A2AT_SERVER_TOKEN", "planted-session").stderr(log));

        let card =
            Finished::of(self.a2at(&["card", &agent.line().await, "--json"]).args(TLS)).await;
        let card: Value = serde_json::from_str(&card.exits(0).stdout).expect("a card");
        let mut quoter = card.clone();
        quoter["name"] = json!("Quoter");
        quoter["supportedInterfaces"] =
            json!([{"url": self.url("quoter"), "protocolBinding": "HTTP+JSON"}]);
        self.cards.lock().expect("a lock").extend([card, quoter]);
        agent
    }

    async fn run(&self, id: &str, more: &[&str]) -> Finished {
        let mut run = self.a2at(&["run", id, "--json", "--state", "state"]);
        run.args(["--center", &self.url("center"), "--registry", &self.url("registry")]);
        Finished::of(run.args(["--credentials", "credentials.json"]).args(TLS).args(more)).await
    }

    fn a2at(&self, args: &[&str]) -> Command {
        let mut command = a2at(self.folder.path(), args);
        command.env(SecretKey::VARIABLE, self.key.to_hex().expose_secret()).envs([
            ("RUST_LOG", "trace"),
            ("ORCH_USERNAME", "ann"),
            ("ORCH_PASSWORD", "planted-account"),
            ("REGISTRY_TOKEN", "planted-registry"),
        ]);
        command
    }

    fn keep(&self, name: &str, finished: &Finished) {
        self.write(&format!("output/{name}"), &format!("{}{}", finished.stdout, finished.stderr));
    }

    fn write(&self, name: &str, content: &str) {
        fs::write(self.folder.path().join(name), content).expect("a file");
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.origin)
    }
}

fn answer(path: &str, body: &str, cards: &[Value]) -> (StatusCode, Value) {
    let workflow = |agent, tasks| {
        let subtasks = vec![json!({"agent": agent, "description": "Repair port 7"}); tasks];
        json!({"data": {"name": "Repair", "steps": [{"name": "repair", "subtasks": subtasks}]}})
    };
    let reply = match path.rsplit('/').next().unwrap_or_default() {
        "login" if body.contains("planted-password") => json!({"accessSession": "planted-session"}),
        "token" if body.contains("planted-account") => {
            json!({"access_token": "planted-center", "token_type": "Bearer", "expires_in": 3600})
        }
        "agent-cards" => json!({"agentCards": cards}),
        "search" => {
            json!({"data": [{"workflow_id": "w", "name": "Repair\u{1b}[2J", "score": 0.5}]})
        }
        "w" => workflow("Repair", 1),
        "wide" => workflow("Repair", 200),
        "refused" => workflow("Quoter", 1),
        _ => {
            let error = json!({"error": {"code": 401, "message": "planted-session is no good"}});
            return (StatusCode::UNAUTHORIZED, error);
        }
    };
    (StatusCode::OK, reply)
}

const TLS: [&str; 6] = ["--ca", "server.pem", "--cert", "client.pem", "--key", "client.pem"];
