//! The kinds of local agent other than a Rust stream.

use std::sync::Arc;

use a2a_server::{AgentResult, Turn};
use a2a_service::Service;
use a2a_spec::{AgentCard, Json, Message, Part, TaskState};
use axum::Router;
use axum::routing::post;
use serde_json::{Value, json};

use crate::support::{Log, Remote, Served, config, listener, parsed, said, text};

#[tokio::test]
async fn an_agent_in_another_process_is_posted_each_run() {
    let (posts, remote) = (Arc::<Log<Value>>::default(), Remote::start().await);
    let log = posts.clone();
    let agent = post(async move |axum::Json(run): axum::Json<Value>| {
        log.push(run.clone());
        let events = match (
            run["query"].as_str(),
            run["cascade_result"]["workflow_result"].as_str(),
        ) {
            (Some("garbage"), _) => "data: <html>\n\n".into(),
            (_, None) => {
                r#"data:{"type":"delegate","data":{"task_description":"Oslo"}}"#.to_owned()
                    + "\r\n\r\n"
            }
            (_, Some(result)) => {
                let answer = json!({ "type": "final_answer_chunk", "data": { "content": result } });
                format!(
                    ": hi\n\ndata: {{\"type\":\"think_end\"}}\n\ndata: {answer}\n\ndata: [DONE]\n\n"
                )
            }
        };
        ([("content-type", "text/event-stream")], events)
    });
    let process = listener().await.spawn(Router::new().route("/run", agent));
    let served =
        Served::start(Service::builder(config(&format!("agent: {}/run", process.url()), &remote)))
            .await;

    assert_eq!(served.ask("trip").await["answer"], "booked Oslo");
    let first = &posts.all()[0];
    assert_eq!((&first["query"], &first["conv_id"]), (&json!("trip"), &json!("c")));
    assert_eq!(first["context"]["body"]["input"]["query"], "trip");
    assert_eq!(first["context"]["is_sub_agent"], false);
    assert_eq!(served.ask("garbage").await["error"], "the local agent failed");

    let lost =
        Served::start(Service::builder(parsed(&format!("agent: {}/gone", process.url())))).await;
    assert_eq!(lost.ask("trip").await["error"], "the local agent failed");
}

#[tokio::test]
async fn without_an_agent_messages_are_forwarded_as_they_came() {
    let remote = Remote::start().await;
    let served =
        Served::start(Service::builder(parsed(&format!("remotes: {{air: '{}'}}", remote.url()))))
            .await;

    let parts = [
        Part::text("ask"),
        Part::data(Json::from_text(r#"{"headers":{"a":1.50}}"#).unwrap()),
        Part::raw("pdf"),
    ];
    let asked = served.send(Message::user(parts.clone())).await.unwrap();
    assert_eq!(
        (asked.status.state, said(&asked).as_str()),
        (TaskState::InputRequired, "Which city?")
    );
    assert_eq!(remote.seen.messages.all()[0].0.parts, parts);

    let ended = served.send(text("Paris").with_task(&asked.id)).await.unwrap();
    assert_eq!((ended.status.state, said(&ended).as_str()), (TaskState::Completed, "booked Paris"));
    let artifacts = Vec::from_iter(ended.artifacts.iter().map(|artifact| artifact.text()));
    assert_eq!(artifacts, ["looking at ask", "looking at Paris"]);

    assert_eq!(
        served.say("Oslo").await.shown(),
        ["thought: looking at Oslo", "final_answer_chunk: booked Oslo"]
    );
    assert_eq!(served.say("fail").await.shown(), ["thought: looking at fail", "failed: no seats"]);
}

#[tokio::test]
async fn an_a2a_agent_writes_to_the_task_itself() {
    async fn approval(turn: Turn) -> AgentResult {
        if turn.previous().is_some() {
            return Ok(turn.complete_with("Repaired").await?);
        }
        turn.progress("Diagnosing").await?;
        Ok(turn.require_input("Repair?").await?)
    }
    let builder =
        Service::builder(parsed("{}")).a2a_agent(AgentCard::new("Repair", "Fixes"), approval);
    let served = Served::start(builder).await;

    assert_eq!(served.service.card().name, "Repair");
    assert_eq!(
        served.say("port 7").await.shown(),
        ["thought: Diagnosing", "interrupt_start: Repair?"]
    );
    assert_eq!(served.ask("yes").await["answer"], "Repaired");
    served.service.drain().await;
    assert!(served.get("/metrics", &[]).await.text.contains(r#"turns_total{state="COMPLETED"} 1"#));
}
