//! The 0.3 dialect of JSON-RPC, translated as it is read and written.
//!
//! [`V03`] gives a 1.0 value its 0.3 JSON, so nothing behind the edge knows two dialects. What 0.3
//! cannot say is left out: tenants, the file name and media type of text and data parts, and a
//! `historyLength` of 0, which there means no limit.

mod card;
mod data;
mod part;
mod request;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::sealed::Forms;
use crate::{
    A2aApi, A2aError, CallContext, Dialect, ErrorKind, GetTaskPushNotificationConfigRequest,
    ListTaskPushNotificationConfigsRequest, Operation, StreamResponse, TaskPushNotificationConfig,
    TaskState,
};

/// The header that 0.3 has in place of `A2A-Extensions`.
pub const EXTENSIONS_HEADER: &str = "x-a2a-extensions";

/// A value in its 0.3 form: serialise a `V03<&T>`, deserialise a `V03<T>`.
///
/// A card that lists a 0.3 interface is written with the members of both dialects, so that either
/// kind of client can read it. Any other card is written as it is in 1.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct V03<T>(pub T);

impl<T: Translate> Serialize for V03<&T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write_v03(serializer)
    }
}

impl<'de, T: Translate> Deserialize<'de> for V03<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::read_v03(deserializer).map(Self)
    }
}

/// The request or response of an operation.
pub trait Translate: Forms {}

impl<T: Forms> Translate for T {}

impl Dialect {
    /// `value` as this dialect writes it.
    pub fn wire<T: Translate>(self, value: &T) -> impl Serialize {
        InDialect(self, value)
    }

    /// Reads a request or response that is written in this dialect.
    pub fn parse<T: Translate>(self, json: &str) -> Result<T, serde_json::Error> {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let value = match self {
            Self::V1 => T::read_v1(&mut deserializer)?,
            Self::V03 => T::read_v03(&mut deserializer)?,
        };
        deserializer.end().map(|()| value)
    }
}

/// The 0.3 method of `operation`. `ListTasks` has none.
pub fn method(operation: Operation) -> Option<&'static str> {
    Some(match operation {
        Operation::SendMessage => "message/send",
        Operation::SendStreamingMessage => "message/stream",
        Operation::GetTask => "tasks/get",
        Operation::ListTasks => return None,
        Operation::CancelTask => "tasks/cancel",
        Operation::SubscribeToTask => "tasks/resubscribe",
        Operation::CreatePushConfig => "tasks/pushNotificationConfig/set",
        Operation::GetPushConfig => "tasks/pushNotificationConfig/get",
        Operation::ListPushConfigs => "tasks/pushNotificationConfig/list",
        Operation::DeletePushConfig => "tasks/pushNotificationConfig/delete",
        Operation::GetExtendedAgentCard => "agent/getAuthenticatedExtendedCard",
    })
}

/// The operation of a 0.3 method.
pub fn operation(name: &str) -> Option<Operation> {
    Operation::ALL.into_iter().find(|operation| method(*operation) == Some(name))
}

/// Whether `event` is written with `final: true`, after which a 0.3 stream must end.
pub fn is_final(event: &StreamResponse) -> bool {
    let StreamResponse::StatusUpdate(update) = event else { return false };
    update.status.state.is_terminal() || update.status.state == TaskState::InputRequired
}

/// Reads a webhook for a 0.3 caller, who may leave out its id to mean the task's first.
pub async fn get_push_config(
    api: &dyn A2aApi,
    call: CallContext,
    request: GetTaskPushNotificationConfigRequest,
) -> Result<TaskPushNotificationConfig, A2aError> {
    if !request.id.is_empty() {
        return api.get_push_config(call, request).await;
    }
    let GetTaskPushNotificationConfigRequest { tenant, task_id, .. } = request;
    let list = ListTaskPushNotificationConfigsRequest { tenant, task_id, ..Default::default() };
    let first = api.list_push_configs(call, list).await?.configs.into_iter().next();
    first.ok_or_else(|| A2aError::new(ErrorKind::TaskNotFound, "the task has no webhook"))
}

struct InDialect<'a, T>(Dialect, &'a T);

impl<T: Translate> Serialize for InDialect<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Dialect::V1 => self.1.write_v1(serializer),
            Dialect::V03 => self.1.write_v03(serializer),
        }
    }
}

mod sealed {
    use super::{DeserializeOwned, Deserializer, Serialize, Serializer};

    /// A value's JSON in each dialect. Unless a method is overridden, it is the derived one.
    pub trait Forms: Serialize + DeserializeOwned {
        fn write_v1<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.serialize(serializer)
        }

        fn read_v1<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            Self::deserialize(deserializer)
        }

        fn write_v03<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.serialize(serializer)
        }

        fn read_v03<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            Self::deserialize(deserializer)
        }
    }
}

/// The empty result, which peers write as `null` or as `{}`.
impl Forms for () {
    fn write_v1<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        crate::Metadata::new().serialize(serializer)
    }

    fn read_v1<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(drop)
    }

    fn read_v03<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read_v1(deserializer)
    }
}

impl Forms for crate::ListTasksRequest {}

impl Forms for crate::ListTasksResponse {}

/// Pairs each type with the one that has its 0.3 JSON.
macro_rules! translate {
    ($($current:ident <=> $older:ty,)*) => {$(
        impl Forms for crate::$current {
            fn write_v03<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$older>::from(self).serialize(serializer)
            }

            fn read_v03<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$older>::deserialize(deserializer)?.try_into().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

translate! {
    SendMessageRequest <=> request::Send,
    SendMessageResponse <=> data::Object,
    StreamResponse <=> data::Object,
    Task <=> data::Object,
    GetTaskRequest <=> request::TaskParams,
    CancelTaskRequest <=> request::TaskParams,
    SubscribeToTaskRequest <=> request::TaskParams,
    TaskPushNotificationConfig <=> request::TaskWebhook,
    GetTaskPushNotificationConfigRequest <=> request::TaskParams,
    DeleteTaskPushNotificationConfigRequest <=> request::TaskParams,
    ListTaskPushNotificationConfigsRequest <=> request::TaskParams,
    ListTaskPushNotificationConfigsResponse <=> request::TaskWebhooks,
    GetExtendedAgentCardRequest <=> request::NoParams,
}
