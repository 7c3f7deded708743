//! A remote task that the service could not stop is named in its log.

use std::fs::{self, File};
use std::sync::Arc;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, ErrorKind, GetTaskRequest,
    SendMessageRequest, SendMessageResponse, Task, TaskState, TaskStatus, async_trait,
};
use a2a_transport::{A2aService, Listener};
use rustix::process::Signal;
use serde_json::json;

use super::{CONVERSATION, Replica};

#[tokio::test]
async fn a_remote_that_refuses_or_ignores_a_cancel_is_reported() {
    for (refuses, state, cause) in [
        (true, TaskState::InputRequired, Some("not now")),
        (false, TaskState::Working, Some("took the cancel and left the task in")),
        (true, TaskState::Completed, None),
        (false, TaskState::Canceled, None),
    ] {
        let remote =
            A2aService::new(AgentCard::new("R", ""), Arc::new(Stubborn { refuses, state }));
        let remote = Listener::bind(([127, 0, 0, 1], 0).into()).await.unwrap().spawn(remote);
        let (folder, option) =
            (tempfile::tempdir().unwrap(), format!("--remote=r={}/", remote.url()));
        let log = folder.path().join("log");
        let mut command = Replica::command(folder.path(), &[&option]);
        let replica = Replica::of(command.stderr(File::create(&log).unwrap())).await;
        replica.ask("hi").await;
        replica.post(&format!("{CONVERSATION}/cancel"), &json!({})).await;
        replica.process.stop(Signal::TERM).await;

        let log = fs::read_to_string(log).unwrap();
        let warning = log.lines().find(|line| line.contains("cannot cancel"));
        let is_telling =
            warning.zip(cause).map(|(it, cause)| it.contains(cause) && it.contains(ID));
        assert_eq!(
            (warning.is_some(), is_telling),
            (cause.is_some(), cause.map(|_| true)),
            "{log}"
        );
    }
}

/// Asks a question, and from then on shows its task in `state`.
struct Stubborn {
    refuses: bool,
    state: TaskState,
}

#[async_trait]
impl A2aApi for Stubborn {
    async fn send_message(
        &self,
        _: CallContext,
        _: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        Ok(SendMessageResponse::Task(task(TaskState::InputRequired)))
    }

    async fn get_task(&self, _: CallContext, _: GetTaskRequest) -> Result<Task, A2aError> {
        Ok(task(self.state))
    }

    async fn cancel_task(&self, _: CallContext, _: CancelTaskRequest) -> Result<Task, A2aError> {
        if self.refuses {
            return Err(A2aError::new(ErrorKind::TaskNotCancelable, "not now"));
        }
        Ok(task(self.state))
    }
}

fn task(state: TaskState) -> Task {
    Task {
        id: ID.into(),
        context_id: "c".into(),
        status: TaskStatus::now(state),
        ..Task::default()
    }
}

const ID: &str = "remote-task-1";
