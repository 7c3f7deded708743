use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::{MemoryStore, Store};
use a2a_server::{Agent, AgentServer};
use a2a_spec::{
    A2aApi, CallContext, Caller, CancelTaskRequest, ErrorKind, GetTaskRequest, Json, Message, Part,
    SendMessageRequest, SendMessageResponse, StreamResponse, Task, TaskId, TaskState,
};
use futures_util::StreamExt;
use workflow_engine::journal::{RunFilter, RunStatus};
use workflow_engine::{Answer, Command, EngineClient, Event, RouteDecision, Runs};
use workflow_host::{Host, JournalLease, LiveRuns, ServeError, WorkflowAgent};

use crate::support::{Bench, INTENT, LOOK_AND_MEND, PROBE_AND_FIELD, assert_holds, soon};

const ALLOWING: &str = "routes: [{ decide: allow }]";
const HELD_FIELD: &str =
    "agents: [{ name: Probe }, { name: Field, steps: [{ hold: gate }, { artifact: Mended }] }]";

struct Served {
    server: AgentServer,
    agent: WorkflowAgent,
    live: LiveRuns,
    store: Arc<dyn Store>,
}

impl Served {
    async fn start(bench: &Bench, policy: &str, state: &Path, store: &str) -> Self {
        Self::set_up(Json::null(), bench, policy, state, store).await
    }

    async fn set_up(setup: Json, bench: &Bench, policy: &str, state: &Path, store: &str) -> Self {
        let control = Arc::new(bench.control(policy).build().expect("the policy needs nothing"));
        let host = Host { client: bench.client.clone(), control, setup };
        let live = LiveRuns::new(Runs::open(state).expect("the journal opens"), host.clone());
        let store = a2a_server::store::open(store, None).await.expect("the store opens");
        let agent = WorkflowAgent::new(bench.workflow.clone(), host, live.clone(), store.clone());
        let server = AgentServer::builder(agent.card(), agent.clone()).store(store.clone()).build();
        Self { server, agent, live, store }
    }

    async fn send(&self, message: Message) -> Task {
        self.request(SendMessageRequest::new(message)).await
    }

    async fn launch(&self) -> TaskId {
        let mut request = SendMessageRequest::new(words(INTENT));
        request.configuration.return_immediately = true;
        self.request(request).await.id
    }

    async fn request(&self, request: SendMessageRequest) -> Task {
        match soon(self.server.send_message(alice(), request)).await {
            Ok(SendMessageResponse::Task(task)) => task,
            other => panic!("no task came back: {other:?}"),
        }
    }

    async fn ended(&self, id: &TaskId) -> Task {
        self.task_when(id, |task| task.status.state.is_terminal()).await
    }

    async fn task_when(&self, id: &TaskId, condition: impl Fn(&Task) -> bool) -> Task {
        soon(async {
            loop {
                let task = self.server.get_task(alice(), GetTaskRequest::new(id)).await;
                match task.expect("the task exists") {
                    task if condition(&task) => return task,
                    _ => tokio::time::sleep(Duration::from_millis(20)).await,
                }
            }
        })
        .await
    }

    /// The status in which the only run finishes.
    async fn run_status(&self) -> RunStatus {
        let runs = self.live.runs().list(&RunFilter::default()).await.expect("runs are listed");
        let [run] = &runs[..] else { panic!("there is not exactly one run: {runs:?}") };
        let mut run = self.live.runs().read(&run.id).await.expect("the run is stored");
        while !run.summary().status.is_finished() {
            soon(run.changed()).await.expect("the journal is readable");
        }
        run.summary().status
    }

    /// The latest event of this name, once the run has one.
    async fn last_event(&self, run: &str, name: &str) -> Event {
        let mut run = self.live.runs().read(run).await.expect("the run is stored");
        loop {
            if let Some(event) = run.events_after(0).iter().rfind(|event| event.name() == name) {
                return event.clone();
            }
            soon(run.changed()).await.expect("the journal is readable");
        }
    }

    async fn stop(self) {
        self.server.shutdown(Duration::ZERO).await;
        self.live.shutdown().await;
    }
}

fn alice() -> CallContext {
    let mut call = CallContext::new();
    call.caller = Some("alice".into());
    call
}

fn words(text: &str) -> Message {
    Message::user([Part::text(text)])
}

fn status(task: &Task) -> (TaskState, String) {
    (task.status.state, task.status.message.as_ref().map(|it| it.text()).unwrap_or_default())
}

#[tokio::test]
async fn a_run_streams_its_events_and_outputs() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD), tempfile::tempdir().unwrap());
    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    let events =
        served.server.send_streaming_message(alice(), SendMessageRequest::new(words(INTENT)));
    let lines = events.await.unwrap().filter_map(async |event| match event.unwrap() {
        StreamResponse::StatusUpdate(update) => update.status.message.map(|it| it.text()),
        StreamResponse::ArtifactUpdate(update) => Some(format!("[{}]", update.artifact.text())),
        _ => None,
    });
    let expected = [
        "Mend a line started",
        "look started",
        "look: Probe: Measure",
        "[No light]",
        "[No light]",
        "look succeeded",
        "look -> mend allowed: route rule 1 of the policy",
        "mend started",
        "mend: Field: Mend",
        "[Mended]",
        "[Mended]",
        "mend succeeded",
        "Mended",
    ];
    assert_eq!(soon(lines.collect::<Vec<_>>()).await, expected);
    assert_holds(&bench.sent("Probe")[0], INTENT);
}

#[tokio::test]
async fn a_failed_run_fails_the_task_with_its_cause() {
    let agents = "agents: [{ name: Probe, steps: [{ fail: broken }] }, { name: Field }]";
    let (bench, state) = (Bench::new(LOOK_AND_MEND, agents), tempfile::tempdir().unwrap());
    let task = Served::start(&bench, "", state.path(), "memory").await.send(words(INTENT)).await;
    assert_eq!(task.status.state, TaskState::Failed);
    assert_holds(&status(&task).1, "look: Probe: ");
    assert_holds(&status(&task).1, "remote.task_failed");
}

#[tokio::test]
async fn a_question_waits_through_a_restart_for_a_clear_answer() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let served = Served::start(&bench, "", state.path(), &store).await;
    let task = served.send(words(INTENT)).await;
    assert_eq!(task.status.state, TaskState::InputRequired);
    assert_holds(&status(&task).1, "Go on from look to mend?");
    served.stop().await;

    let served = Served::start(&bench, "", state.path(), &store).await;
    let unclear = served.send(words("perhaps").with_task(&task.id)).await;
    assert_eq!(unclear.status.state, TaskState::InputRequired);
    assert_holds(&status(&unclear).1, "Nothing was done");
    assert!(bench.sent("Field").is_empty());

    let done = served.send(words("yes").with_task(&task.id)).await;
    assert_eq!(status(&done), (TaskState::Completed, "Mended".into()));
    assert_eq!((bench.sent("Probe").len(), done.artifacts.len()), (1, 2));
}

#[tokio::test]
async fn words_never_answer_a_question_that_was_not_shown() {
    let workflow = LOOK_AND_MEND.replace("fault }]", "fault }, { step: end, condition: done }]");
    let (bench, state) = (Bench::new(&workflow, PROBE_AND_FIELD), tempfile::tempdir().unwrap());
    let served = Served::start(&bench, "", state.path(), "memory").await;
    let task = served.send(words(INTENT)).await;
    let run_id = task.metadata.get("runId").unwrap().as_string().unwrap();

    let deny = || Command::Answer { question: 1, answer: Answer::Route(RouteDecision::deny("")) };
    assert!(served.live.submit(Some(&Caller::from("bob")), &run_id, deny()).await.is_err());
    served.live.submit(alice().caller.as_ref(), &run_id, deny()).await.unwrap();
    let again = served.send(words("yes").with_task(&task.id)).await;
    assert_eq!(again.status.state, TaskState::InputRequired);

    let exact =
        Json::from_text(r#"{"question": 2, "answer": {"route": {"allowed": false}}}"#).unwrap();
    let done = served.send(Message::user([Part::data(exact)]).with_task(&task.id)).await;
    assert_eq!(done.status.state, TaskState::Completed);
    assert!(bench.sent("Field").is_empty());
}

#[tokio::test]
async fn only_its_caller_can_cancel_and_that_reaches_the_remote_task() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    let id = served.launch().await;
    soon(bench.mock.wait_for_messages("Field", 1)).await;

    let refused = served.server.cancel_task(CallContext::new(), CancelTaskRequest::new(&id)).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::TaskNotFound);
    served.server.cancel_task(alice(), CancelTaskRequest::new(&id)).await.unwrap();
    soon(bench.mock.wait_for_cancels("Field", 1)).await;
    assert_eq!(served.run_status().await, RunStatus::Cancelled);
}

#[tokio::test]
async fn cancelling_ends_a_parked_run() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD), tempfile::tempdir().unwrap());
    let served = Served::start(&bench, "", state.path(), "memory").await;
    let task = served.send(words(INTENT)).await;
    served.server.cancel_task(alice(), CancelTaskRequest::new(&task.id)).await.unwrap();
    assert_eq!(served.run_status().await, RunStatus::Cancelled);
}

#[tokio::test]
async fn a_restart_recovers_the_task_without_repeating_the_repair() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    let id = served.launch().await;
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    served.stop().await;

    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    bench.mock.release("gate");
    assert_eq!(status(&served.ended(&id).await), (TaskState::Completed, "Mended".into()));
    assert_eq!((bench.sent("Field").len(), bench.mock.cancels("Field").len()), (1, 0));
}

#[tokio::test]
async fn a_run_without_a_task_is_resumed_at_start_up() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    served.agent.start(alice().caller.clone(), INTENT.into()).await.unwrap();
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    served.stop().await;

    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    assert_eq!(served.agent.resume_interrupted().await.unwrap(), 1);
    bench.mock.release("gate");
    assert_eq!(served.run_status().await, RunStatus::Succeeded);
    assert_eq!(bench.sent("Field").len(), 1);
}

#[tokio::test]
async fn runs_that_are_resumed_together_keep_to_the_cap() {
    let (mut bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let client = EngineClient::builder().cards(bench.mock.cards(), &bench.mock.connector());
    bench.client = client.max_concurrent("Field", 1).build().unwrap();
    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    let at_work = served.agent.start(None, INTENT.into()).await.unwrap();
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    // The newer run is the first to be resumed.
    let queued = served.agent.start(None, INTENT.into()).await.unwrap();
    served.last_event(&queued, "route_decision").await;
    served.stop().await;

    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    assert_eq!(served.agent.resume_interrupted().await.unwrap(), 2);
    bench.mock.release("gate");
    for run in [&at_work, &queued] {
        served.last_event(run, "close").await;
    }
    let place_freed = served.last_event(&at_work, "task_response").await;
    assert!(served.last_event(&queued, "agent_request").await.at >= place_freed.at);
}

#[tokio::test]
async fn chunks_arrive_while_their_agent_works_and_only_once() {
    let workflow = "steps:
      - { name: look, subtasks: [{ agent: Probe, description: Measure }] }
      - { name: mend, subtasks: [{ agent: Field, description: Mend }] }";
    let steps = "steps: [{ artifact: A }, { artifact: B }, { hold: never }]";
    let agents = HELD_FIELD.replace("Probe", &format!("Probe, {steps}"));
    let (bench, state) = (Bench::new(workflow, &agents), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let so_far = |task: &Task| task.artifacts.first().map(|it| it.text()).unwrap_or_default();
    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    let id = served.launch().await;
    served.task_when(&id, |task| so_far(task) == "AB").await;
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    served.stop().await;

    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    bench.mock.release("gate");
    assert_eq!(so_far(&served.task_when(&id, |task| task.artifacts.len() == 2).await), "AB");
}

#[tokio::test]
async fn a_cancel_is_in_the_journal_before_it_is_in_the_task() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    let task = Task { id: served.launch().await, ..Task::default() };
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    let agent = served.agent.clone();
    served.stop().await;
    // All that a process which died in the middle of a cancel has done.
    agent.canceling(&alice(), &task).await.unwrap();

    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    assert_eq!(served.ended(&task.id).await.status.state, TaskState::Canceled);
    soon(bench.mock.wait_for_cancels("Field", 1)).await;
}

#[tokio::test]
async fn another_replica_finishes_a_cancel_that_was_cut_short() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let other = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    let task = Task { id: served.launch().await, ..Task::default() };
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    let agent = served.agent.clone();
    served.stop().await;
    agent.canceling(&alice(), &task).await.unwrap();

    // What a shared store asks of it, for a clean-up that is still owed.
    soon(other.agent.canceled(alice(), task)).await.unwrap();
    assert_eq!(bench.mock.cancels("Field").len(), 1);
}

#[tokio::test]
async fn a_run_never_goes_on_with_other_agents() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let served = Served::start(&bench, "", state.path(), &store).await;
    let task = served.send(words(INTENT)).await;
    served.stop().await;

    let live = Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD);
    let served = Served::set_up(Json::string("live"), &live, "", state.path(), &store).await;
    let held = served.send(words("yes").with_task(&task.id)).await;
    assert_holds(&status(&held).1, "The run is held up");
    assert!(live.sent("Field").is_empty());
}

#[tokio::test]
async fn a_run_that_may_have_begun_in_another_journal_is_not_started_again() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let begins = |turn: a2a_server::Turn| async move {
        turn.working().await?;
        std::future::pending::<a2a_server::AgentResult>().await
    };
    let other = AgentServer::builder(a2a_spec::AgentCard::new("Other", ""), begins)
        .store(a2a_server::store::open(&store, None).await.unwrap())
        .build();
    let request = SendMessageRequest::new(words(INTENT)).returning_immediately();
    let begun = StreamResponse::from(other.send_message(alice(), request).await.unwrap());
    other.shutdown(Duration::ZERO).await;

    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    assert_eq!(served.ended(begun.task_id().unwrap()).await.status.state, TaskState::Failed);
    assert!(bench.sent("Probe").is_empty());
}

#[tokio::test]
async fn a_run_is_cancelled_as_soon_as_its_task_cannot_be_stored() {
    let probe = "Probe, steps: [{ hold: gate }, { artifact: A }, { hold: never }]";
    let agents = HELD_FIELD.replace("Probe", probe);
    let (bench, state) = (Bench::new(LOOK_AND_MEND, &agents), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    served.launch().await;
    soon(bench.mock.wait_for_messages("Probe", 1)).await;

    served.store.close().await;
    bench.mock.release("gate");
    soon(bench.mock.wait_for_cancels("Probe", 1)).await;
    assert_eq!(served.run_status().await, RunStatus::Cancelled);
}

#[tokio::test]
async fn a_task_that_is_abandoned_between_turns_takes_its_run_with_it() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD), tempfile::tempdir().unwrap());
    let served = Served::start(&bench, "", state.path(), "memory").await;
    let task = served.send(words(INTENT)).await;
    served.agent.abandoned(alice(), task).await.unwrap();
    assert_eq!(served.run_status().await, RunStatus::Cancelled);
}

#[tokio::test]
async fn stopping_detaches_a_run_whose_task_is_only_in_memory() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    served.launch().await;
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    served.stop().await;

    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    assert_eq!(served.agent.resume_interrupted().await.unwrap(), 1);
    bench.mock.release("gate");
    assert_eq!(served.run_status().await, RunStatus::Succeeded);
    assert_eq!((bench.sent("Field").len(), bench.mock.cancels("Field").len()), (1, 0));
}

#[tokio::test]
async fn a_run_whose_task_was_cancelled_without_its_journal_is_cancelled_at_start_up() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    let id = served.launch().await;
    served.task_when(&id, |task| status(task).1 == "mend: Field: Mend").await;
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    served.stop().await;
    let other = Served::start(&bench, ALLOWING, &state.path().join("other"), &store).await;
    other.server.cancel_task(alice(), CancelTaskRequest::new(&id)).await.unwrap();
    other.stop().await;

    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    assert_eq!(served.agent.resume_interrupted().await.unwrap(), 0);
    soon(bench.mock.wait_for_cancels("Field", 1)).await;
    assert_eq!(served.run_status().await, RunStatus::Cancelled);
}

#[tokio::test]
async fn a_tenants_run_is_resumed_at_start_up_like_any_other() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let store = state.path().join("tasks.db").display().to_string();
    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    let request = SendMessageRequest::new(words(INTENT)).returning_immediately();
    served.request(SendMessageRequest { tenant: Some("north".into()), ..request }).await;
    soon(bench.mock.wait_for_messages("Field", 1)).await;
    served.stop().await;

    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    assert_eq!(served.agent.resume_interrupted().await.unwrap(), 1);
}

#[tokio::test]
async fn a_run_whose_task_is_gone_from_a_durable_store_is_left_to_a_person() {
    let (bench, state) = (Bench::new(LOOK_AND_MEND, HELD_FIELD), tempfile::tempdir().unwrap());
    let served = Served::start(&bench, ALLOWING, state.path(), "memory").await;
    let id = served.launch().await;
    served.agent.start(None, INTENT.into()).await.unwrap();
    soon(bench.mock.wait_for_messages("Field", 2)).await;
    served.stop().await;

    let store = state.path().join("tasks.db").display().to_string();
    let served = Served::start(&bench, ALLOWING, state.path(), &store).await;
    assert_eq!(
        served.agent.resume_interrupted().await.unwrap(),
        1,
        "the one that never had a task"
    );
    let run = served.live.runs().summary(&format!("task-{id}")).await.unwrap();
    assert_eq!(run.status, RunStatus::Interrupted);
}

#[tokio::test(start_paused = true)]
async fn another_journal_is_refused_only_while_a_replica_lives() {
    let (store, lease) = (Arc::new(MemoryStore::new()), Duration::from_secs(10));
    let take = |journal| JournalLease::take(store.clone(), journal, lease);
    let (first, second) = (take("a").await.unwrap(), take("a").await.unwrap());
    drop(first);
    tokio::time::sleep(lease * 3).await;
    assert!(matches!(take("b").await, Err(ServeError::OtherJournal)));

    drop(second);
    let _heir = take("b").await.unwrap();
    assert!(matches!(take("a").await, Err(ServeError::OtherJournal)));
}
