//! The eleven operations as values, so that a binding is one function in each direction.

use a2a_spec::{
    AgentCard, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest, EventStream,
    GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest, GetTaskRequest,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse,
    ListTasksRequest, ListTasksResponse, Operation, SendMessageRequest, SendMessageResponse,
    SubscribeToTaskRequest, Task, TaskPushNotificationConfig, Text,
};

macro_rules! requests {
    ($($operation:ident($params:ty),)*) => {
        /// An operation with its parameters.
        #[derive(Clone, Debug)]
        pub(crate) enum Request {
            $($operation($params),)*
        }

        impl Request {
            pub(crate) fn operation(&self) -> Operation {
                match self { $(Self::$operation(_) => Operation::$operation,)* }
            }

            pub(crate) fn tenant_mut(&mut self) -> &mut Option<Text> {
                match self { $(Self::$operation(params) => &mut params.tenant,)* }
            }

            #[cfg(all(feature = "server", feature = "__json"))]
            pub(crate) fn from_json(
                operation: Operation,
                dialect: a2a_spec::Dialect,
                json: &str,
            ) -> Result<Self, a2a_spec::A2aError> {
                use crate::server::json::parse_params;
                match operation {
                    $(Operation::$operation => parse_params(dialect, json).map(Self::$operation),)*
                }
            }

            #[cfg(all(feature = "client", feature = "__json"))]
            pub(crate) fn params(&self, dialect: a2a_spec::Dialect) -> impl serde::Serialize {
                struct Params<'a>(&'a Request, a2a_spec::Dialect);

                impl serde::Serialize for Params<'_> {
                    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                        match self.0 {
                            $(Request::$operation(params) => self.1.wire(params).serialize(out),)*
                        }
                    }
                }

                Params(self, dialect)
            }
        }
    };
}

requests! {
    SendMessage(SendMessageRequest),
    SendStreamingMessage(SendMessageRequest),
    GetTask(GetTaskRequest),
    ListTasks(ListTasksRequest),
    CancelTask(CancelTaskRequest),
    SubscribeToTask(SubscribeToTaskRequest),
    CreatePushConfig(TaskPushNotificationConfig),
    GetPushConfig(GetTaskPushNotificationConfigRequest),
    ListPushConfigs(ListTaskPushNotificationConfigsRequest),
    DeletePushConfig(DeleteTaskPushNotificationConfigRequest),
    GetExtendedAgentCard(GetExtendedAgentCardRequest),
}

/// What an operation returns.
pub(crate) enum Reply {
    Sent(SendMessageResponse),
    Task(Task),
    Tasks(ListTasksResponse),
    PushConfig(TaskPushNotificationConfig),
    PushConfigs(ListTaskPushNotificationConfigsResponse),
    Card(Box<AgentCard>),
    Empty,
    Events(EventStream),
}
