use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use a2a_server::{AgentResult, AgentServer, Turn};
use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, GetTaskRequest,
    SendMessageRequest, SendMessageResponse, Task, TaskState, TaskStatus, async_trait,
};
use a2a_t_core::{Builtin, Extension, Language, Slots, Templates};
use parking_lot::Mutex;
use workflow_engine::extensions::ExtensionSender;
use workflow_engine::{Failure, MessageContent};

use super::{AGENT, BINDINGS, card, in_process, over_the_wire};

#[tokio::test]
async fn an_authorization_arrives_with_its_header_and_a_context_of_its_own() {
    async fn echo_operation(turn: Turn) -> AgentResult {
        assert!(turn.call().activates(Extension::Authorization.uri()));
        let read = Templates::builtin().read(Extension::Authorization, &turn.message().metadata)?;
        let operation = read.slots.get("authorization_policy_operation_type").unwrap_or_default();
        turn.artifact(Extension::Authorization.report(operation)).await?;
        Ok(turn.complete().await?)
    }
    for binding in BINDINGS {
        let (client, _serving) = over_the_wire(binding, card(), echo_operation).await;
        let sender = ExtensionSender::new(&client);
        let first = sender.send_authorization(AGENT, query()).await.unwrap();
        let second = sender.authorize(AGENT, query()).await.unwrap();

        assert_eq!([&first.text, &second.text], ["query authorization policy"; 2]);
        assert_ne!(first.task.unwrap().context_id, second.task.unwrap().context_id);
    }
}

#[tokio::test]
async fn a_rejected_authorization_is_an_error_in_the_agents_words() {
    let reject = |turn: Turn| async move { Ok(turn.reject("the policy store is frozen").await?) };
    let sender = ExtensionSender::new(&in_process(card(), AgentServer::new(card(), reject).api()));

    let failure = sender.authorize(AGENT, query()).await.unwrap_err();
    assert_eq!(failure.code, Failure::REMOTE_TASK_FAILED);
    assert!(failure.message.ends_with("the policy store is frozen"), "{failure}");
}

#[tokio::test(start_paused = true)]
async fn only_authorize_waits_out_a_working_task() {
    let agent = Arc::new(Slow::default());
    let sender = ExtensionSender::new(&in_process(unary_card(), agent.clone()));

    let answer = sender.send_authorization(AGENT, query()).await.unwrap();
    assert_eq!(answer.task_state(), Some(TaskState::Working));
    let applied = sender.authorize(AGENT, query()).await.unwrap();
    assert_eq!(applied.task_state(), Some(TaskState::Completed));
    assert_eq!(agent.sends.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn nothing_is_sent_unless_card_activation_and_content_agree() {
    let agent = Arc::new(Slow::default());
    let no_content = MessageContent::text("grant").with_extension(Extension::Authorization.uri());
    let cases = [
        (AgentCard::new(AGENT, "plain"), query(), "does not declare Authorization-T"),
        (card(), MessageContent { extensions: Vec::new(), ..query() }, "does not activate"),
        (card(), no_content, "has no Authorization-T content"),
    ];
    for (card, content, cause) in cases {
        let sender = ExtensionSender::new(&in_process(card, agent.clone()));
        let direct = sender.send_authorization(AGENT, content.clone()).await.unwrap_err();
        assert!(direct.message.contains(cause), "{direct}");
        assert_eq!(sender.authorize(AGENT, content).await.unwrap_err(), direct);
    }
    assert_eq!(agent.sends.load(Ordering::SeqCst), 0);
}

fn query() -> MessageContent {
    let slots =
        Slots::from_iter([("authorization_policy_operation_type", "query authorization policy")]);
    let prompt =
        Templates::builtin().render(&Builtin::AuthorizationPolicy.uri(), Language::EnUs, &slots);
    prompt.expect("a prompt").into()
}

fn unary_card() -> AgentCard {
    let mut card = card();
    card.capabilities.streaming = Some(false);
    card
}

/// Answers a send with `WORKING`, and a poll with `COMPLETED`.
#[derive(Default)]
struct Slow {
    sends: AtomicUsize,
    task: Mutex<Task>,
}

#[async_trait]
impl A2aApi for Slow {
    async fn send_message(
        &self,
        _: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        self.sends.fetch_add(1, Ordering::SeqCst);
        let context_id = request.message.context_id.unwrap_or_default();
        let status = TaskStatus::now(TaskState::Working);
        *self.task.lock() = Task { id: "t-1".into(), context_id, status, ..Task::default() };
        Ok(SendMessageResponse::Task(self.task.lock().clone()))
    }

    async fn get_task(&self, _: CallContext, _: GetTaskRequest) -> Result<Task, A2aError> {
        Ok(Task { status: TaskStatus::now(TaskState::Completed), ..self.task.lock().clone() })
    }

    async fn cancel_task(
        &self,
        _: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        Err(A2aError::task_not_found(&request.id))
    }
}
