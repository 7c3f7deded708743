//! Whose conversation it is, and what leaves the service.

use a2a_service::{Event, Service};
use a2a_spec::{Caller, Json, Message, Part};
use axum::routing::get;
use axum::{Extension, Router};
use serde_json::json;

use crate::parallel::sub_agents;
use crate::support::{ByName, PATH, Remote, Served, delegating, parsed, script};

#[tokio::test]
async fn conversations_are_scoped_by_caller_project_and_agent() {
    let served =
        Served::puppet(Service::builder(parsed("{}")).authenticator(std::sync::Arc::new(ByName)))
            .await;
    let body = json!({ "input": { "query": script([&[Event::text("input_required", "PIN?")]]) } })
        .to_string();
    let others = ["/v1/q/agents/a/conversations/c", "/v1/p/agents/b/conversations/c"];
    for (name, path) in [("ann", PATH), ("bob", PATH), ("ann", others[0]), ("ann", others[1])] {
        assert_eq!(
            served.post(path, &[("x-name", name)], &body).await.shown(),
            ["interrupt_start: PIN?"]
        );
    }
    served.post(&format!("{PATH}/cancel"), &[("x-name", "bob")], "").await;
    served.post(PATH, &[("x-name", "ann")], &body).await;

    let runs = served.agent.runs.all();
    assert_eq!(runs[4].context.task_id, runs[0].context.task_id);
    assert_eq!(runs[4].conv_id, runs[0].conv_id);
    assert_ne!(runs[1].conv_id, runs[0].conv_id, "the agent keeps two memories");
}

#[tokio::test]
async fn all_but_the_card_and_the_probes_needs_authentication() {
    let whoami = get(async |Extension(caller): Extension<Caller>| caller.to_string());
    let builder = Service::builder(parsed("{}")).mount(Router::new().route("/console/me", whoami));
    let served = Served::puppet(builder.authenticator(std::sync::Arc::new(ByName))).await;

    for path in [PATH, &format!("{PATH}/cancel"), "/a2a/"] {
        assert_eq!(served.post(path, &[], "{}").await.status, 401, "{path}");
    }
    for (path, status) in [
        ("/console/me", 401),
        ("/metrics", 401),
        ("/health", 200),
        ("/ready", 200),
        ("/a2a/.well-known/agent-card.json", 200),
    ] {
        assert_eq!(served.get(path, &[]).await.status, status, "{path}");
    }
    assert_eq!(served.get("/console/me", &[("x-name", "ann")]).await.text, "ann");
}

/// Building opens no connection.
#[tokio::test]
async fn a_listed_credential_is_not_forwarded_over_plain_http() {
    for (yaml, is_refused) in [
        ("{ agent: 'http://a.invalid', forward_headers: [Authorization] }", true),
        ("{ remotes: { a: 'http://a.invalid' }, forward_headers: [x-auth-token] }", true),
        ("{ agent: 'https://a.invalid', forward_headers: [Authorization] }", false),
        ("{ agent: 'http://a.invalid' }", false),
    ] {
        let config = a2a_files::Document::parse("service.yaml", yaml).unwrap().decode().unwrap();
        let store = std::sync::Arc::new(a2a_server::store::MemoryStore::new());
        let refusal = Service::builder(config).store(store).build().await.err();
        let names_the_way_out =
            refusal.map(|it| it.to_string().contains("A2AT_ALLOW_PLAIN_HTTP=a.invalid"));
        assert_eq!(names_the_way_out, is_refused.then_some(true), "{yaml}");
    }
}

#[tokio::test]
async fn credentials_are_neither_stored_nor_forwarded_unless_listed() {
    for (yaml, listed) in [("{}", false), ("forward_headers: [Authorization, access_token]", true)]
    {
        let (served, remote) = Served::with_remote(yaml).await;
        let body = json!({ "input": { "query": delegating("Oslo") } }).to_string();
        let headers = [("authorization", "Bearer s3cret"), ("cookie", "id=crumb")];
        served.post(&format!("{PATH}?access_token=t0ken"), &headers, &body).await;

        let wrapped =
            json!({ "headers": { "Authorization": "s3cret", "cookie": "crumb" }, "body": {} });
        for data in [json!({ "session_context": wrapped }), wrapped] {
            let parts = [Part::text(delegating("Rome")), Part::data(Json::encode(&data).unwrap())];
            served.send(Message::user(parts)).await.unwrap();
        }

        let stored = serde_json::to_string(&served.tasks().await).unwrap();
        let sent = format!("{:?}", remote.seen.messages.all());
        for text in [stored, sent] {
            assert_eq!(text.matches("s3cret").count(), if listed { 3 } else { 0 });
            assert_eq!((text.contains("t0ken"), text.contains("crumb")), (listed, false));
        }
    }
}

#[tokio::test]
async fn only_configured_remotes_are_called() {
    let (served, _remote) = Served::with_remote("{}").await;
    let stranger = Remote::start().await;
    served.say(&sub_agents(&stranger.url(), &["Oslo"])).await;
    let error = &served.last_result()["sub_agent_results"][0]["error"];
    assert_eq!(error, "the sub-agent's URL is not that of a configured remote agent");
    assert!(stranger.seen.messages.all().is_empty());
}
