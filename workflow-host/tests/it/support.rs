//! What the tests share.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2a_files::Document;
use a2a_mock::{Mock, Script};
use a2a_spec::Json;
use workflow_engine::psop::CheckedWorkflow;
use workflow_engine::{
    ControlPoint, EngineClient, ExecutePsop, ExecutionResult, Outcome, Question, Runs,
};
use workflow_host::{Policy, PolicyControl, PolicyControlBuilder};

pub(crate) const INTENT: &str = "Line 7 is down";

/// `look` reports a fault, and `mend` follows on the condition `fault`.
pub(crate) const LOOK_AND_MEND: &str = "
name: Mend a line
steps:
  - name: look
    subtasks: [{ agent: Probe, skill: measure, description: Measure }]
    next: [{ step: mend, condition: fault }]
  - name: mend
    subtasks: [{ agent: Field, description: Mend }]
";

pub(crate) const PROBE_AND_FIELD: &str = "
agents:
  - name: Probe
    steps: [{ artifact: No light }, { data: { port: 7, dBm: -31.50, fault: true } }]
  - name: Field
    steps: [{ artifact: Mended }]
";

/// `look` is done by an agent that first asks for an area and a port.
pub(crate) const CURIOUS_PROBE: &str = "
agents:
  - name: Probe
    steps:
      - propose: { information: { items: [{ name: Area }, { name: Port }], relationship: AND } }
      - artifact: No light
  - name: Field
";

pub(crate) struct Bench {
    pub(crate) workflow: CheckedWorkflow,
    pub(crate) mock: Mock,
    pub(crate) client: EngineClient,
}

impl Bench {
    pub(crate) fn new(workflow_yaml: &str, agents_yaml: &str) -> Self {
        let mock = Mock::in_process(Script::from_yaml(agents_yaml).expect("the script is valid"));
        let client = EngineClient::builder().cards(mock.cards(), &mock.connector()).build();
        Self {
            workflow: workflow(workflow_yaml),
            mock,
            client: client.expect("the cards are valid"),
        }
    }

    pub(crate) fn control(&self, policy_yaml: &str) -> PolicyControlBuilder {
        PolicyControl::builder(policy(policy_yaml), &self.mock.cards())
    }

    pub(crate) async fn follow(&self, policy_yaml: &str) -> Ended {
        self.run(self.control(policy_yaml).build().expect("the policy needs nothing")).await
    }

    pub(crate) async fn run(&self, control: impl ControlPoint) -> Ended {
        let runs = Runs::in_memory().expect("a journal opens");
        let run = ExecutePsop::new(self.workflow.clone(), control, &self.client);
        Ended(soon(run.intent(INTENT).journal(&runs).run()).await.expect("the run starts"))
    }

    /// The parts of each message that reached `agent`, as JSON.
    pub(crate) fn sent(&self, agent: &str) -> Vec<String> {
        let parts =
            self.mock.messages(agent).into_iter().map(|message| Json::encode(&message.parts));
        parts.map(|parts| parts.expect("parts are JSON").to_string()).collect()
    }
}

pub(crate) struct Ended(Outcome);

impl Ended {
    pub(crate) fn result(self) -> Arc<ExecutionResult> {
        match self.0 {
            Outcome::Finished(result) => result,
            other => panic!("the run did not finish: {other:?}"),
        }
    }

    /// The steps that ran, of a run that succeeded.
    pub(crate) fn steps(self) -> Vec<String> {
        let result = self.result();
        assert!(result.success, "{result:?}");
        result.step_outputs.keys().map(ToString::to_string).collect()
    }

    /// The run's error, then each failed task's code and error.
    pub(crate) fn failure(self) -> String {
        let result = self.result();
        let error = result.error.as_ref().expect("the run fails").to_string();
        let failures = result.history.iter().filter_map(|task| task.failure());
        failures.fold(error, |text, failure| format!("{text}; {}: {failure}", failure.code))
    }

    pub(crate) fn question(self) -> Question {
        match self.0 {
            Outcome::Parked(mut questions) if questions.len() == 1 => questions.remove(0),
            other => panic!("the run did not park on one question: {other:?}"),
        }
    }
}

pub(crate) fn workflow(yaml: &str) -> CheckedWorkflow {
    let document = Document::parse("workflow.yaml", yaml);
    document.and_then(|it| CheckedWorkflow::from_document(&it)).unwrap_or_else(|it| panic!("{it}"))
}

pub(crate) fn try_policy(yaml: &str) -> Result<Policy, a2a_files::Problems> {
    Policy::from_document(Document::parse("policy.yaml", yaml)?, Path::new(""))
}

pub(crate) fn policy(yaml: &str) -> Policy {
    try_policy(yaml).unwrap_or_else(|problems| panic!("{problems}"))
}

/// Serves `router` on a free port until the test ends, and returns its origin.
pub(crate) async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port is free");
    let origin = format!("http://{}", listener.local_addr().expect("it is bound"));
    tokio::spawn(axum::serve(listener, router).into_future());
    origin
}

pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_mins(2), future).await.expect("it does not hang")
}

#[track_caller]
pub(crate) fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
