//! From a method and path to an operation.

use a2a_spec::{A2aError, Operation, Text};
use http::Method;
use percent_encoding::percent_decode_str;

use crate::operation::Request;

/// An operation with the parameters that its path holds.
pub(crate) struct Route {
    pub operation: Operation,
    tenant: Option<Text>,
    task: Option<Text>,
    config: Option<Text>,
}

impl Route {
    /// `path` is relative to the agent, and has no slash at either end.
    pub(crate) fn find(method: &Method, path: &str) -> Option<Self> {
        Self::without_tenant(method, path).or_else(|| {
            let (tenant, path) = path.split_once('/')?;
            Some(Self { tenant: Some(decode(tenant)?), ..Self::without_tenant(method, path)? })
        })
    }

    fn without_tenant(method: &Method, path: &str) -> Option<Self> {
        const CONFIGS: &str = "pushNotificationConfigs";
        let mut segments = path.split('/');
        let segments: [_; 5] = std::array::from_fn(|_| segments.next());
        let (operation, task, config) = match (method.as_str(), segments) {
            ("POST", [Some("message:send"), None, ..]) => (Operation::SendMessage, None, None),
            ("POST", [Some("message:stream"), None, ..]) => {
                (Operation::SendStreamingMessage, None, None)
            }
            ("GET", [Some("extendedAgentCard"), None, ..]) => {
                (Operation::GetExtendedAgentCard, None, None)
            }
            ("GET", [Some("tasks"), None, ..]) => (Operation::ListTasks, None, None),
            (method, [Some("tasks"), Some(last), None, ..]) => {
                match (method, last.rsplit_once(':')) {
                    ("POST", Some((task, "cancel"))) => (Operation::CancelTask, Some(task), None),
                    ("GET" | "POST", Some((task, "subscribe"))) => {
                        (Operation::SubscribeToTask, Some(task), None)
                    }
                    ("GET", _) => (Operation::GetTask, Some(last), None),
                    _ => return None,
                }
            }
            (method, [Some("tasks"), task, Some(CONFIGS), config, None]) => {
                match (method, config) {
                    ("POST", None) => (Operation::CreatePushConfig, task, None),
                    ("GET", None) => (Operation::ListPushConfigs, task, None),
                    ("GET", Some(_)) => (Operation::GetPushConfig, task, config),
                    ("DELETE", Some(_)) => (Operation::DeletePushConfig, task, config),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let decode = |segment: Option<&str>| segment.map_or(Some(None), |it| decode(it).map(Some));
        Some(Self { operation, tenant: None, task: decode(task)?, config: decode(config)? })
    }

    /// Puts the path's parameters into `request`, which may repeat them but not contradict them.
    pub(super) fn complete(self, request: &mut Request) -> Result<(), A2aError> {
        if self.tenant.is_some() {
            settle("tenant", request.tenant_mut().get_or_insert_default(), &self.tenant)?;
        }
        match request {
            Request::GetTask(params) => settle("id", &mut params.id, &self.task),
            Request::CancelTask(params) => settle("id", &mut params.id, &self.task),
            Request::SubscribeToTask(params) => settle("id", &mut params.id, &self.task),
            Request::CreatePushConfig(params) => {
                settle("taskId", params.task_id.get_or_insert_default(), &self.task)
            }
            Request::ListPushConfigs(params) => settle("taskId", &mut params.task_id, &self.task),
            Request::GetPushConfig(params) => settle("taskId", &mut params.task_id, &self.task)
                .and_then(|()| settle("id", &mut params.id, &self.config)),
            Request::DeletePushConfig(params) => settle("taskId", &mut params.task_id, &self.task)
                .and_then(|()| settle("id", &mut params.id, &self.config)),
            Request::SendMessage(_)
            | Request::SendStreamingMessage(_)
            | Request::ListTasks(_)
            | Request::GetExtendedAgentCard(_) => Ok(()),
        }
    }
}

fn settle<T>(field: &str, given: &mut T, in_path: &Option<Text>) -> Result<(), A2aError>
where
    T: AsRef<str> + for<'a> From<&'a str>,
{
    let in_path = in_path.as_deref().unwrap_or_default();
    if !given.as_ref().is_empty() && given.as_ref() != in_path {
        return Err(A2aError::invalid_field(field, "differs from the one in the path"));
    }
    *given = in_path.into();
    Ok(())
}

fn decode(segment: &str) -> Option<Text> {
    let decoded = percent_decode_str(segment).decode_utf8().ok()?;
    (!decoded.is_empty()).then(|| Text::from(&*decoded))
}
