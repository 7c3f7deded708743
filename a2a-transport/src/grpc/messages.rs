//! The protobuf messages of package `lf.a2a.v1`, apart from the card's.
//!
//! An embedded message is the same on the wire as `bytes` that hold it. `Struct` and `Value` fields
//! are declared so, and go to and from JSON text without a tree in between. `required` marks a
//! message that is always written and is read as its default when absent.

use bytes::Bytes;
use prost::Message as _;

use super::convert::{Proto, Unfit, messages, oneof};

messages! {
    Task {
        1 id: String = [string],
        2 context_id: String = [string],
        3 status: TaskStatus = [message, required],
        4 artifacts: Vec<Artifact> = [message, repeated],
        5 history: Vec<Message> = [message, repeated],
        6 metadata: Bytes = [bytes = "bytes"],
    }
    TaskStatus {
        1 state: i32 = [int32],
        2 message: Option<Message> = [message, optional],
        3 timestamp: Option<Timestamp> = [message, optional],
    }
    Message {
        1 message_id: String = [string],
        2 context_id: String = [string],
        3 task_id: String = [string],
        4 role: i32 = [int32],
        5 parts: Vec<Bytes> = [bytes = "bytes", repeated],
        6 metadata: Bytes = [bytes = "bytes"],
        7 extensions: Vec<String> = [string, repeated],
        8 reference_task_ids: Vec<String> = [string, repeated],
    }
    Artifact {
        1 artifact_id: String = [string],
        2 name: String = [string],
        3 description: String = [string],
        4 parts: Vec<Bytes> = [bytes = "bytes", repeated],
        5 metadata: Bytes = [bytes = "bytes"],
        6 extensions: Vec<String> = [string, repeated],
    }
    TaskStatusUpdateEvent {
        1 task_id: String = [string],
        2 context_id: String = [string],
        3 status: TaskStatus = [message, required],
        4 metadata: Bytes = [bytes = "bytes"],
    }
    TaskArtifactUpdateEvent {
        1 task_id: String = [string],
        2 context_id: String = [string],
        3 artifact: Artifact = [message, required],
        4 append: bool = [bool],
        5 last_chunk: bool = [bool],
        6 metadata: Bytes = [bytes = "bytes"],
    }
    TaskPushNotificationConfig {
        1 tenant: String = [string],
        2 id: String = [string],
        3 task_id: String = [string],
        4 url: String = [string],
        5 token: String = [string],
        6 authentication: Option<AuthenticationInfo> = [message, optional],
    }
    AuthenticationInfo {
        1 scheme: String = [string],
        2 credentials: String = [string],
    }
    SendMessageRequest {
        1 tenant: String = [string],
        2 message: Message = [message, required],
        3 configuration: SendMessageConfiguration = [message, required],
        4 metadata: Bytes = [bytes = "bytes"],
    }
    SendMessageConfiguration {
        1 accepted_output_modes: Vec<String> = [string, repeated],
        2 task_push_notification_config: Option<TaskPushNotificationConfig> = [message, optional],
        3 history_length: Option<i32> = [int32, optional],
        4 return_immediately: bool = [bool],
    }
    GetTaskRequest {
        1 tenant: String = [string],
        2 id: String = [string],
        3 history_length: Option<i32> = [int32, optional],
    }
    ListTasksRequest {
        1 tenant: String = [string],
        2 context_id: String = [string],
        3 status: i32 = [int32],
        4 page_size: Option<i32> = [int32, optional],
        5 page_token: String = [string],
        6 history_length: Option<i32> = [int32, optional],
        7 status_timestamp_after: Option<Timestamp> = [message, optional],
        8 include_artifacts: bool = [bool],
    }
    ListTasksResponse {
        1 tasks: Vec<Task> = [message, repeated],
        2 next_page_token: String = [string],
        3 page_size: i32 = [int32],
        4 total_size: i32 = [int32],
    }
    CancelTaskRequest {
        1 tenant: String = [string],
        2 id: String = [string],
        3 metadata: Bytes = [bytes = "bytes"],
    }
    SubscribeToTaskRequest {
        1 tenant: String = [string],
        2 id: String = [string],
    }
    GetTaskPushNotificationConfigRequest {
        1 tenant: String = [string],
        2 task_id: String = [string],
        3 id: String = [string],
    }
    DeleteTaskPushNotificationConfigRequest {
        1 tenant: String = [string],
        2 task_id: String = [string],
        3 id: String = [string],
    }
    ListTaskPushNotificationConfigsRequest {
        1 task_id: String = [string],
        2 page_size: i32 = [int32],
        3 page_token: String = [string],
        4 tenant: String = [string],
    }
    ListTaskPushNotificationConfigsResponse {
        1 configs: Vec<TaskPushNotificationConfig> = [message, repeated],
        2 next_page_token: String = [string],
    }
    GetExtendedAgentCardRequest {
        1 tenant: String = [string],
    }
}

macro_rules! boxed {
    ($($name:ident),*) => {$(
        impl Proto<Box<a2a_spec::$name>> for $name {
            fn of(value: &Box<a2a_spec::$name>) -> Result<Self, Unfit> {
                Proto::of(&**value)
            }

            fn read(self) -> Result<Box<a2a_spec::$name>, Unfit> {
                Proto::<a2a_spec::$name>::read(self).map(Box::new)
            }
        }
    )*};
}

boxed!(Message, TaskPushNotificationConfig);

/// Hands the macro `$apply` each operation with the message of its request.
macro_rules! with_requests {
    ($apply:ident) => {
        $apply! {
            SendMessage: SendMessageRequest,
            SendStreamingMessage: SendMessageRequest,
            GetTask: GetTaskRequest,
            ListTasks: ListTasksRequest,
            CancelTask: CancelTaskRequest,
            SubscribeToTask: SubscribeToTaskRequest,
            CreatePushConfig: TaskPushNotificationConfig,
            GetPushConfig: GetTaskPushNotificationConfigRequest,
            ListPushConfigs: ListTaskPushNotificationConfigsRequest,
            DeletePushConfig: DeleteTaskPushNotificationConfigRequest,
            GetExtendedAgentCard: GetExtendedAgentCardRequest,
        }
    };
}
pub(super) use with_requests;

oneof!(SendMessageResponse(Sent = "Sent", "1, 2") {
    1 Task: Task,
    2 Message: Message,
});

impl Proto<a2a_spec::SendMessageResponse> for SendMessageResponse {
    fn of(response: &a2a_spec::SendMessageResponse) -> Result<Self, Unfit> {
        Self::with_member(response)
    }

    fn read(self) -> Result<a2a_spec::SendMessageResponse, Unfit> {
        self.into_member()?.ok_or_else(|| Unfit::new("expected a task or a message"))
    }
}

oneof!(StreamResponse(Event = "Event", "1, 2, 3, 4") {
    1 Task: Task,
    2 Message: Message,
    3 StatusUpdate: TaskStatusUpdateEvent,
    4 ArtifactUpdate: TaskArtifactUpdateEvent,
});

impl Proto<a2a_spec::StreamResponse> for StreamResponse {
    fn of(event: &a2a_spec::StreamResponse) -> Result<Self, Unfit> {
        Self::with_member(event)
    }

    fn read(self) -> Result<a2a_spec::StreamResponse, Unfit> {
        self.into_member()?.ok_or_else(|| Unfit::new("expected a task, a message or an update"))
    }
}

/// `google.protobuf.Empty`.
impl Proto<()> for () {
    fn of((): &()) -> Result<Self, Unfit> {
        Ok(())
    }

    fn read(self) -> Result<(), Unfit> {
        Ok(())
    }
}

#[derive(prost::Message)]
#[prost(skip_debug)]
struct Part {
    #[prost(oneof = "Content", tags = "1, 2, 3, 4")]
    content: Option<Content>,
    #[prost(bytes = "bytes", tag = 5)]
    metadata: Bytes,
    #[prost(string, tag = 6)]
    filename: String,
    #[prost(string, tag = 7)]
    media_type: String,
}

#[derive(prost::Oneof)]
#[prost(skip_debug)]
enum Content {
    #[prost(string, tag = 1)]
    Text(String),
    #[prost(bytes = "bytes", tag = 2)]
    Raw(Bytes),
    #[prost(string, tag = 3)]
    Url(String),
    #[prost(bytes = "bytes", tag = 4)]
    Data(Bytes),
}

/// Parts stay encoded in their message and are decoded one at a time. Decoded all at once, a
/// request of empty parts would take sixty times its size before it could be refused.
impl Proto<a2a_spec::Part> for Bytes {
    fn of(part: &a2a_spec::Part) -> Result<Self, Unfit> {
        let content = match &part.content {
            a2a_spec::Content::Text(text) => Content::Text(Proto::of(text)?),
            a2a_spec::Content::Raw(bytes) => Content::Raw(bytes.clone()),
            a2a_spec::Content::Url(url) => Content::Url(Proto::of(url)?),
            a2a_spec::Content::Data(data) => {
                Content::Data(Proto::of(data).map_err(|it| it.within("data"))?)
            }
        };
        let part = Part {
            content: Some(content),
            metadata: Proto::of(&part.metadata).map_err(|it| it.within("metadata"))?,
            filename: Proto::of(&part.filename)?,
            media_type: Proto::of(&part.media_type)?,
        };
        Ok(part.encode_to_vec().into())
    }

    fn read(self) -> Result<a2a_spec::Part, Unfit> {
        let part = Part::decode(self)?;
        let content = match part.content {
            Some(Content::Text(text)) => a2a_spec::Content::Text(text.read()?),
            // A slice would keep the connection's whole read buffer alive with the stored task.
            Some(Content::Raw(bytes)) => a2a_spec::Content::Raw(Bytes::copy_from_slice(&bytes)),
            Some(Content::Url(url)) => a2a_spec::Content::Url(url.read()?),
            Some(Content::Data(data)) => {
                a2a_spec::Content::Data(data.read().map_err(|it| it.within("data"))?)
            }
            None => return Err(Unfit::new("expected one of `text`, `raw`, `url`, `data`")),
        };
        Ok(a2a_spec::Part {
            content,
            metadata: part.metadata.read().map_err(|it| it.within("metadata"))?,
            filename: part.filename.read()?,
            media_type: part.media_type.read()?,
        })
    }
}

/// `google.protobuf.Timestamp`.
#[derive(prost::Message, PartialEq)]
struct Timestamp {
    #[prost(int64, tag = 1)]
    seconds: i64,
    #[prost(int32, tag = 2)]
    nanos: i32,
}

impl Proto<a2a_spec::Timestamp> for Timestamp {
    fn of(timestamp: &a2a_spec::Timestamp) -> Result<Self, Unfit> {
        let (seconds, nanos) = timestamp.to_unix();
        Ok(Self { seconds, nanos })
    }

    fn read(self) -> Result<a2a_spec::Timestamp, Unfit> {
        a2a_spec::Timestamp::from_unix(self.seconds, self.nanos)
            .map_err(|_| Unfit::new("must be a time in the years 1 to 9999"))
    }
}
