use std::time::Duration;

use a2a_mock::{Mock, MockAgent, Rule, Script, Step};
use a2a_spec::*;
use a2a_transport::Client;
use a2a_transport::net::HttpClient;
use futures_util::TryStreamExt;

use crate::{playing, saying, send, task_for, texts};

#[tokio::test]
async fn every_agent_answers_on_every_binding() {
    let agents = [MockAgent::new("Echo"), MockAgent::new("诊断").steps([Step::artifact("ok")])];
    let mock = Mock::serve(Script::new(agents)).await.unwrap();
    for binding in Binding::ALL {
        let client = Client::new(HttpClient::new()).require(binding);
        for (name, expected) in [("Echo", "hello"), ("诊断", "ok")] {
            let agent = client.connect(mock.card(name).unwrap()).unwrap();
            let task = task_for(&*agent, saying("hello")).await;
            assert_eq!(task.status.state, TaskState::Completed);
            assert_eq!(texts(&task), [expected], "{binding}");
        }
    }
    assert_eq!(mock.messages("诊断").len(), 3);
}

#[tokio::test]
async fn the_echo_agent_works_repeats_and_completes() {
    let agent = Mock::in_process(Script::echo()).api("Echo").unwrap();
    let request = SendMessageRequest::new(saying("hello"));
    let events = agent.send_streaming_message(CallContext::new(), request).await.unwrap();
    let states: Vec<_> = events.map_ok(|event| event.state()).try_collect().await.unwrap();
    use TaskState::*;
    assert_eq!(states, [Some(Submitted), Some(Working), None, Some(Completed)]);
}

#[tokio::test]
async fn final_steps_end_the_task_in_their_state() {
    let cases = [
        (Step::complete("why"), TaskState::Completed, "why"),
        (Step::fail("why"), TaskState::Failed, "why"),
        (Step::reject("why"), TaskState::Rejected, "why"),
        (Step::crash(), TaskState::Failed, "The agent failed with an internal error."),
    ];
    for (step, state, text) in cases {
        let status = task_for(&*playing([step]).api("A").unwrap(), saying("go")).await.status;
        assert_eq!((status.state, &*status.message.unwrap().text()), (state, text));
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_after_a_delay_makes_no_task() {
    let agent =
        playing([Step::delay(Duration::from_hours(1)), Step::reply("hi")]).api("A").unwrap();
    let started = tokio::time::Instant::now();
    let SendMessageResponse::Message(reply) = send(&*agent, saying("go")).await else { panic!() };
    assert_eq!((&*reply.text(), started.elapsed().as_secs()), ("hi", 3600));
}

#[tokio::test]
async fn the_first_rule_with_uses_left_takes_the_message() {
    let agent = MockAgent::new("A")
        .rule(Rule::new([Step::artifact("once")]).when_text("端口").times(1))
        .rule(Rule::new([Step::artifact("port")]).when_text("端口"))
        .rule(Rule::new([Step::artifact("repair")]).when_skill("repair"))
        .steps([Step::artifact("other")]);
    let agent = Mock::in_process(Script::new([agent])).api("A").unwrap();
    let data = |json| Message::user([Part::data(Json::from_text(json).unwrap())]);
    let metadata = Metadata::new().with("skillId", Json::string("repair"));
    let cases = [
        (saying("检查端口"), "once"),
        (data(r#"{"input":["\u7aef\u53e3"]}"#), "port"),
        (data(r#"{"skill":"repair"}"#), "repair"),
        (Message { metadata, ..saying("go") }, "repair"),
        (data(r#"{"upstream":{"skill":"repair"}}"#), "other"),
    ];
    for (message, expected) in cases {
        assert_eq!(texts(&task_for(&*agent, message).await), [expected]);
    }
}

#[tokio::test]
async fn a_question_suspends_the_script_until_the_next_message() {
    let steps =
        [Step::chunks(["a", "b"]), Step::ask("Which?"), Step::require_auth("Who?"), Step::Echo];
    let agent = playing(steps).api("A").unwrap();
    let asked = task_for(&*agent, saying("go")).await;
    assert_eq!(asked.status.state, TaskState::InputRequired);
    let challenged = task_for(&*agent, saying("7").with_task(&asked.id)).await;
    assert_eq!(challenged.status.state, TaskState::AuthRequired);
    assert_eq!(texts(&task_for(&*agent, saying("me").with_task(&asked.id)).await), ["ab", "me"]);
}

#[tokio::test]
async fn held_tasks_wait_for_their_gate_and_cancels_are_recorded() {
    let mock = playing([Step::hold("gate"), Step::artifact("through")]);
    let agent = mock.api("A").unwrap();
    let request = SendMessageRequest::new(saying("first")).returning_immediately();
    let sent = agent.send_message(CallContext::new(), request).await.unwrap();
    let SendMessageResponse::Task(first) = sent else { panic!() };
    let canceled = agent.cancel_task(CallContext::new(), CancelTaskRequest::new(&first.id)).await;
    assert_eq!(canceled.unwrap().artifacts, []);
    mock.wait_for_cancels("A", 1).await;
    assert_eq!(mock.cancels("A"), [first.id]);

    let release = async {
        mock.wait_for_messages("A", 2).await;
        mock.release("gate");
    };
    let (second, ()) = tokio::join!(task_for(&*agent, saying("second")), release);
    assert_eq!(texts(&second), ["through"]);
}

#[tokio::test]
async fn a_record_file_gets_a_line_for_refused_requests_too() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mock = playing([]);
    mock.record_to(Some(file.reopen().unwrap()));
    let cancel = CancelTaskRequest::new("unknown");
    mock.api("A").unwrap().cancel_task(CallContext::new(), cancel).await.unwrap_err();
    let lines = std::fs::read_to_string(file.path()).unwrap();
    assert_eq!(lines, "{\"agent\":\"A\",\"cancel\":\"unknown\"}\n");
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn stored_tasks_go_on_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let steps = [Step::ask("Which?"), Step::Echo, Step::hold("gate"), Step::artifact("done")];
    let script = Script::new([MockAgent::new("A").steps(steps)]);
    let serve = async || Mock::serve_stored(script.clone(), folder.path()).await.unwrap();

    let mock = serve().await;
    let id = task_for(&*mock.api("A").unwrap(), saying("go")).await.id;
    mock.shutdown().await;

    let mock = serve().await;
    let answer = SendMessageRequest::new(saying("7").with_task(&id)).returning_immediately();
    mock.api("A").unwrap().send_message(CallContext::new(), answer).await.unwrap();
    mock.shutdown().await;

    let mock = serve().await;
    let agent = mock.api("A").unwrap();
    let events =
        agent.subscribe_to_task(CallContext::new(), SubscribeToTaskRequest::new(&id)).await;
    mock.release("gate");
    events.unwrap().try_collect::<Vec<_>>().await.unwrap();
    let task = agent.get_task(CallContext::new(), GetTaskRequest::new(id)).await.unwrap();
    assert_eq!(task.status.state, TaskState::Completed);
    assert_eq!(texts(&task), ["7", "done"]);
}
