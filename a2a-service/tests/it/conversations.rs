//! Which task a turn gets, and how it ends.

use std::time::Duration;

use a2a_service::Event;
use a2a_spec::TaskState;
use a2a_transport::net::HttpClient;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::json;

use crate::support::{PATH, Served, said, script, text};

fn asking() -> String {
    script([&[Event::text("input_required", "Which city?"), Event::answer("never sent")]])
}

#[tokio::test(flavor = "multi_thread")]
async fn simultaneous_first_turns_make_one_task() {
    let served = Served::with("{}").await;
    let query = script([&[Event::new("wait")]]);
    let mut turns = FuturesUnordered::from_iter((0..50).map(|_| served.say(&query)));
    for _ in 0..49 {
        let refused = turns.next().await.unwrap();
        assert_eq!((refused.status, &refused.json()["error"]), (409, &json!("conversation_busy")));
    }
    served.agent.gate.push(());
    assert_eq!(turns.next().await.unwrap().status, 200);
    assert_eq!((served.tasks().await.len(), served.agent.runs.all().len()), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_turn_may_follow_the_last_at_once() {
    let served = Served::with("{}").await;
    for _ in 0..30 {
        assert_eq!(served.ask(&asking()).await["answer"], "Which city?");
        assert_eq!(served.ask("Paris").await["answer"], "Paris");
    }
}

#[tokio::test]
async fn every_terminal_state_is_followed_by_a_new_task() {
    let served = Served::with("{}").await;
    served.say(&script([&[Event::text("failed", "no")]])).await;
    served.say(&asking()).await;
    served.cancel().await;
    served.say("one").await;
    served.say("two").await;

    let states = Vec::from_iter(served.tasks().await.iter().rev().map(|task| task.status.state));
    assert_eq!(
        states,
        [TaskState::Failed, TaskState::Canceled, TaskState::Completed, TaskState::Completed]
    );
}

#[tokio::test]
async fn an_agent_that_breaks_fails_its_task_and_keeps_its_details() {
    let served = Served::with("{}").await;
    let crash = script([&[Event::new("crash")]]);
    let expected = json!({ "success": false, "answer": "", "error": "the local agent failed" });
    assert_eq!(served.ask(&crash).await, expected);
    assert_eq!(served.tasks().await[0].status.state, TaskState::Failed);
    assert_eq!(served.say(&crash).await.shown(), ["failed: the local agent failed"]);
}

#[tokio::test]
async fn a_turn_goes_on_when_its_caller_hangs_up() {
    let served = Served::with("{}").await;
    let body =
        json!({ "input": { "query": script([&[Event::new("wait"), Event::answer("late")]]) } });
    let request = served.request(http::Method::POST, PATH, &[], &body.to_string());
    drop(HttpClient::new().send(request, None).await.unwrap());

    served.agent.gate.push(());
    let task = served.task_when(|task| task.status.state.is_terminal()).await;
    assert_eq!((task.status.state, said(&task).as_str()), (TaskState::Completed, "late"));
}

#[tokio::test]
async fn the_local_agents_question_and_failure_end_the_turn_with_their_text() {
    let served = Served::with("{}").await;
    assert_eq!(served.say(&asking()).await.shown(), ["interrupt_start: Which city?"]);
    assert_eq!(served.tasks().await[0].status.state, TaskState::InputRequired);
    assert_eq!(served.say("Paris").await.shown(), ["final_answer_chunk: Paris"]);
    assert_eq!(served.tasks().await.len(), 1);

    let failed = served.say(&script([&[Event::text("failed", "out of stock")]])).await;
    assert_eq!(failed.frames()[0]["error"], "out of stock");
}

#[tokio::test]
async fn a_task_of_either_entry_is_continued_and_cancelled_through_the_other() {
    let served = Served::with("{}").await;
    let first = served.send(text(&asking()).with_context("c")).await.unwrap();
    served.say("Paris").await;
    let tasks = served.tasks().await;
    assert_eq!((tasks.len(), &tasks[0].id, said(&tasks[0]).as_str()), (1, &first.id, "Paris"));

    served.send(text(&asking()).with_context("c")).await.unwrap();
    served.cancel().await;
    assert_eq!(served.tasks().await[0].status.state, TaskState::Canceled);

    served.say(&asking()).await;
    let waiting = served.tasks().await.remove(0);
    let ended = served.send(text("Rome").with_task(&waiting.id)).await.unwrap();
    assert_eq!((ended.id.clone(), said(&ended).as_str()), (waiting.id, "Rome"));
}

#[tokio::test(start_paused = true)]
async fn each_turn_renews_the_conversation() {
    let served = Served::with("retention_seconds: 30d").await;
    let again = Event::text("input_required", "And?");
    let query = script([std::slice::from_ref(&again); 4]);
    for _ in 0..4 {
        let request = a2a_spec::SendMessageRequest::new(text(&query).with_context("c"));
        served.service.api().send_message(a2a_spec::CallContext::new(), request).await.unwrap();
        tokio::time::advance(Duration::from_hours(20 * 24)).await;
    }
    assert_eq!(served.tasks().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_conversation_outlasts_a_turn_that_is_longer_than_the_retention() {
    let served = Served::with("retention_seconds: 180").await;
    let slow = script([&[Event::text("sleep", "600"), Event::text("input_required", "Sure?")]]);
    for query in [slow.as_str(), "yes"] {
        let request = a2a_spec::SendMessageRequest::new(text(query).with_context("c"));
        served.service.api().send_message(a2a_spec::CallContext::new(), request).await.unwrap();
    }
    assert_eq!(served.tasks().await.len(), 1);
}
