//! Secrets and plain HTTP. The site is the proxy, so no other host is looked up or called.

use serde_json::json;
use tokio::process::Command;

use super::Site;
use crate::support::Finished;

#[tokio::test]
async fn no_kind_of_secret_leaves_for_a_host_without_tls() {
    let site = stage().await;
    let refuses = async |command: &mut Command| {
        let Finished { code, stdout, stderr } = Finished::of(command).await;
        let said = stdout + &stderr;
        assert!(code != Some(0) && said.contains(&format!("{ALLOW}=far.invalid")), "{said}");
        assert_eq!(*site.seen.lock().unwrap(), [], "{said}");
    };

    let search = "search repair --center http://far.invalid";
    refuses(&mut command(&site, search)).await;
    let mut with_token = command(&site, search);
    refuses(
        with_token.env_remove("ORCH_USERNAME").env_remove("ORCH_PASSWORD").env("ORCH_TOKEN", "t"),
    )
    .await;
    refuses(&mut command(&site, "run w.yaml --registry http://far.invalid")).await;
    let mut callbacks = command(&site, &format!("{RUN} --callbacks http://far.invalid"));
    refuses(callbacks.env("A2AT_CALLBACKS_TOKEN", "t")).await;
    let model = "A2AT_LLM_PROVIDER=openai\nA2AT_LLM_MODEL=m\nA2AT_LLM_API_KEY=planted";
    site.write(".env", &format!("{model}\nA2AT_LLM_BASE_URL=http://far.invalid"));
    site.write("policy.yaml", "routes: [{decide: model}]");
    site.write("mock.yaml", "agents: [{name: Near}]");
    let step = "name: s, subtasks: [{agent: Near, description: Go}]";
    site.write(
        "asks.yaml",
        &format!("steps: [{{{step}, next: [{{step: end, condition: Dark}}]}}]"),
    );
    refuses(&mut command(&site, "run asks.yaml --mock mock.yaml --policy policy.yaml")).await;
    for entry in [
        "login_url: 'http://far.invalid', username: u, password: p",
        "token_url: 'http://far.invalid', client_id: i, client_secret: s, client_auth: body",
        "token: t",
    ] {
        site.write("keys.yaml", &format!("Far: {{way: {{{entry}}}}}"));
        refuses(&mut command(&site, RUN)).await;
    }
    site.write("keys.yaml", KEY);
    for binding in ["JSONRPC", "HTTP+JSON", "GRPC"] {
        write_card(&site, binding);
        refuses(command(&site, RUN).env(ALLOW, "other.invalid")).await;
    }
}

#[tokio::test]
async fn a_resumed_run_allows_the_hosts_of_its_start_and_of_its_new_process() {
    for (at_start, on_resume, sends) in [("far.invalid", "", 2), ("", "*", 1), ("", "", 0)] {
        let site = stage().await;
        Finished::of(command(&site, &format!("{RUN} --run-id r")).env(ALLOW, at_start))
            .await
            .exits(1);
        Finished::of(command(&site, "resume r --retry-failed").env(ALLOW, on_resume))
            .await
            .exits(1);
        assert_eq!(site.seen.lock().unwrap().len(), sends);
    }
}

async fn stage() -> Site {
    let site = Site::start().await;
    site.write(
        "w.yaml",
        "{name: W, steps: [{name: s, subtasks: [{agent: Far, description: Go}]}]}",
    );
    site.write("keys.yaml", KEY);
    write_card(&site, "HTTP+JSON");
    site
}

fn write_card(site: &Site, binding: &str) {
    let interface =
        json!({"url": "http://far.invalid", "protocolBinding": binding, "protocolVersion": "1.0"});
    let card = json!({
        "name": "Far",
        "supportedInterfaces": [interface],
        // A name that does not give the secret away.
        "securitySchemes": {"way": {"apiKeySecurityScheme": {"location": "header", "name": "X-In"}}},
        "securityRequirements": [{"schemes": {"way": {}}}],
    });
    site.write("card.json", &card.to_string());
}

fn command(site: &Site, line: &str) -> Command {
    let mut command = site.a2at(&Vec::from_iter(line.split(' ')));
    command.env_remove("RUST_LOG").env_remove(ALLOW);
    command.env("HTTP_PROXY", &site.origin).env("NO_PROXY", "other.invalid");
    command
}

const ALLOW: &str = "A2AT_ALLOW_PLAIN_HTTP";
const KEY: &str = "Far: {way: {api_key: planted}}";
const RUN: &str = "run w.yaml --agents card.json --credentials keys.yaml";
