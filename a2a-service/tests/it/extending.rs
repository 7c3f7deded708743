//! Handlers of one's own, and configs that name what is not there.

use std::sync::Arc;

use a2a_service::{
    BoxError, Event, Flow, Handler, NormalizedEvent, Party, Service, ServiceConfig, Target, Turn,
};
use a2a_spec::{TaskState, async_trait};

use crate::support::{Puppet, Served, parsed, script};

/// Keeps the agent's reasoning from the caller.
struct Discreet(Arc<dyn Handler>);

#[async_trait]
impl Handler for Discreet {
    async fn handle(
        &self,
        event: NormalizedEvent,
        target: &Target,
        turn: &Turn,
    ) -> Result<Flow, BoxError> {
        if event.kind() == "think_chunk" {
            Ok(Flow::Continue)
        } else {
            self.0.handle(event, target, turn).await
        }
    }
}

struct Closed;

#[async_trait]
impl Handler for Closed {
    async fn handle(
        &self,
        _: NormalizedEvent,
        target: &Target,
        _: &Turn,
    ) -> Result<Flow, BoxError> {
        Ok(Flow::end(TaskState::Rejected, &format!("{target:?} is closed")))
    }
}

#[tokio::test]
async fn handlers_come_from_the_registry_or_from_code() {
    let builder = Service::builder(parsed("{}"))
        .handler("our.Discreet", Discreet)
        .route_config(parsed("handlers: {requester: our.Discreet}"))
        .handler_for(Party::RemoteAgent, Party::LocalAgent, Closed);
    let served = Served::puppet(builder).await;

    let query =
        script([&[Event::text("think_chunk", "hm"), Event::answer("a"), Event::delegate("x")]]);
    let expected =
        ["final_answer_chunk: a", r#"failed: RemoteAgent("versatile_adapter") is closed"#];
    assert_eq!(served.say(&query).await.shown(), expected);
}

#[tokio::test]
async fn a_wrong_config_stops_start_up_with_file_and_line() {
    let folder = tempfile::tempdir().unwrap();
    let build = async |name: &str, text: &str| -> Result<Service, BoxError> {
        let files = [
            ("service.yaml", "routes: r.yaml\nchannels: c.yaml"),
            ("r.yaml", ""),
            ("c.yaml", ""),
            (name, text),
        ];
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text)?;
        }
        let config = ServiceConfig::load(folder.path().join("service.yaml"))?;
        Ok(Service::builder(config).agent(Puppet::default()).build().await?)
    };
    let rules = |rules: &str| format!("default_profile:\n  remote_agent: {{{rules}}}");
    build("r.yaml", "# nothing yet\r\n").await.unwrap();
    build("r.yaml", &rules("terminal_frame_types: [control-completed, OURS]")).await.unwrap();

    for (name, text, line, cause) in [
        ("r.yaml", "handlers:\n  requester: our.Missing", 2, "our.Missing"),
        ("r.yaml", "profiles: {}\nmax_cascade_depth: deep", 2, "whole number"),
        ("r.yaml", "profiles:\n  p: {requester: {suspended_states: [input]}}", 2, "INPUT_REQUIRED"),
        ("r.yaml", "profiles:\n  a2a service: {}", 2, "write `A2A Service`"),
        ("r.yaml", &rules("terminal_frame_types: [CONTROL_COMPLETE]"), 2, "CONTROL_COMPLETED"),
        ("r.yaml", &rules("frame_type_map: {COMPLETD: CONTROL_COMPLETED}"), 2, "`COMPLETED`"),
        ("r.yaml", &rules("frame_type_map: {FAILED: CONTROL_FALED}"), 2, "write `CONTROL_FAILED`"),
        ("r.yaml", &rules("frame_type_map: {TASK_STATE_FAILED: X}"), 2, "write `FAILED`"),
        ("r.yaml", &rules("terminal_frame_types: [FAILED]"), 2, "write `CONTROL_FAILED`"),
        ("r.yaml", "default_profile:\n  local_agent: {delegate_types: [delgate]}", 2, "`delegate`"),
        ("c.yaml", "channels:\n  - name: web\n    class: Web", 3, "\"Web\""),
        ("c.yaml", "routes:\n  - path: /v1/x\n    channel: web", 3, "\"web\""),
        ("service.yaml", "remotes:\n  air: localhost:80", 2, "http://"),
        ("service.yaml", "name: x\nlimits:\n  sub_agent_timeout_seconds: -1", 3, "length of time"),
        ("service.yaml", "name: x\nremote: {}", 2, "remotes"),
    ] {
        let error = build(name, text).await.unwrap_err().to_string();
        assert!(error.contains(&format!("{name}:{line}:")) && error.contains(cause), "{error}");
    }

    let error = Service::builder(ServiceConfig::default()).build().await.unwrap_err();
    assert!(error.to_string().contains("there is no local agent"), "{error}");
}
