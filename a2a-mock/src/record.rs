//! What each agent was sent, noted before the server looks at it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use a2a_server::AgentServer;
use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest,
    DeleteTaskPushNotificationConfigRequest, EventStream, GetExtendedAgentCardRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, ListTasksRequest, ListTasksResponse, Message,
    SendMessageRequest, SendMessageResponse, SubscribeToTaskRequest, Task, TaskId,
    TaskPushNotificationConfig,
};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::watch;

/// A server, and a record of the messages and cancels that reach it.
pub(crate) struct Recorded {
    pub(crate) server: AgentServer,
    pub(crate) messages: watch::Sender<Arrivals<Message>>,
    pub(crate) cancels: watch::Sender<Arrivals<TaskId>>,
    sink: Arc<Mutex<Sink>>,
}

/// Where the record of a mock's agents goes. They are counted in any case.
#[derive(Debug)]
pub(crate) enum Sink {
    Memory,
    File(File),
    Nowhere,
}

#[derive(Default)]
pub(crate) struct Arrivals<T> {
    pub(crate) count: usize,
    pub(crate) latest: VecDeque<T>,
}

#[derive(Serialize)]
struct Line<'a> {
    agent: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cancel: Option<&'a TaskId>,
}

impl Recorded {
    pub(crate) fn new(server: AgentServer, sink: Arc<Mutex<Sink>>) -> Self {
        Self { server, messages: Default::default(), cancels: Default::default(), sink }
    }

    fn note_message(&self, message: &Message) -> Result<(), A2aError> {
        let line = Line { agent: &self.server.card().name, message: Some(message), cancel: None };
        self.note(&self.messages, message, &line)
    }

    fn note_cancel(&self, task: &TaskId) -> Result<(), A2aError> {
        let line = Line { agent: &self.server.card().name, message: None, cancel: Some(task) };
        self.note(&self.cancels, task, &line)
    }

    fn note<T: Clone>(
        &self,
        arrivals: &watch::Sender<Arrivals<T>>,
        arrival: &T,
        line: &Line<'_>,
    ) -> Result<(), A2aError> {
        let kept = match &mut *self.sink.lock() {
            Sink::Memory => Some(arrival.clone()),
            Sink::File(file) => {
                let line = serde_json::to_string(line).map_err(A2aError::internal)? + "\n";
                file.write_all(line.as_bytes()).map_err(A2aError::internal)?;
                None
            }
            Sink::Nowhere => None,
        };
        arrivals.send_modify(|arrivals| {
            arrivals.count += 1;
            arrivals.latest.extend(kept);
            if arrivals.latest.len() > KEPT {
                arrivals.latest.pop_front();
            }
        });
        Ok(())
    }
}

/// Implements each operation by passing it on to the server, after noting its request if asked to.
macro_rules! pass_on {
    ($($operation:ident($request:ty) -> $reply:ty $(, $note:ident($field:ident))?;)*) => {
        #[async_trait]
        impl A2aApi for Recorded {$(
            async fn $operation(&self, call: CallContext, request: $request) -> Result<$reply, A2aError> {
                $(self.$note(&request.$field)?;)?
                self.server.$operation(call, request).await
            }
        )*}
    };
}

pass_on! {
    send_message(SendMessageRequest) -> SendMessageResponse, note_message(message);
    send_streaming_message(SendMessageRequest) -> EventStream, note_message(message);
    cancel_task(CancelTaskRequest) -> Task, note_cancel(id);
    get_task(GetTaskRequest) -> Task;
    list_tasks(ListTasksRequest) -> ListTasksResponse;
    subscribe_to_task(SubscribeToTaskRequest) -> EventStream;
    create_push_config(TaskPushNotificationConfig) -> TaskPushNotificationConfig;
    get_push_config(GetTaskPushNotificationConfigRequest) -> TaskPushNotificationConfig;
    list_push_configs(ListTaskPushNotificationConfigsRequest) -> ListTaskPushNotificationConfigsResponse;
    delete_push_config(DeleteTaskPushNotificationConfigRequest) -> ();
    get_extended_agent_card(GetExtendedAgentCardRequest) -> AgentCard;
}

/// How many messages, and how many cancels, each agent remembers.
const KEPT: usize = 100_000;
