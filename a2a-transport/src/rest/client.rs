//! Calls over HTTP+JSON.

use std::collections::BTreeMap;
use std::fmt::Display;

use a2a_spec::{A2aError, Delivery, Dialect, ErrorKind, Json, Operation};
use bytes::Bytes;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Position;

use crate::client::json::{Exchange, Reading};
use crate::client::{Outgoing, Wire, http_url, unsendable};
use crate::net::HttpClient;
use crate::operation::{Reply, Request};

pub(crate) struct RestWire {
    http: HttpClient,
    base: String,
    base_query: String,
    max_reply_bytes: usize,
}

impl RestWire {
    pub(crate) fn new(
        http: HttpClient,
        url: &str,
        max_reply_bytes: usize,
    ) -> Result<Self, A2aError> {
        let url = http_url(url)?;
        let base = url[..Position::AfterPath].trim_end_matches('/').into();
        Ok(Self { http, base, base_query: url.query().unwrap_or_default().into(), max_reply_bytes })
    }

    fn exchange(&self, method: Method, request: &mut Request) -> Result<Exchange, A2aError> {
        let mut uri = self.base.clone();
        // A tenant named like a route would be mistaken for it, so it stays among the parameters.
        if let Some(tenant) = request.tenant_mut().as_ref().filter(|tenant| *tenant != "tasks") {
            uri = format!("{uri}/{}", segment("tenant", tenant)?);
        }
        uri += &path(request)?;

        let params = serde_json::to_string(&request.params(Dialect::V1)).map_err(unsendable)?;
        let mut query = form_urlencoded::Serializer::new(self.base_query.clone());
        let body = if method == Method::POST {
            params.into()
        } else {
            let params: BTreeMap<&str, Json> = serde_json::from_str(&params).map_err(unsendable)?;
            for (name, value) in params {
                let in_path = matches!(name, "id" | "taskId")
                    || (name == "tenant" && value.get() != r#""tasks""#);
                if !in_path {
                    query.append_pair(name, &value.as_string().unwrap_or(value.get().into()));
                }
            }
            Bytes::new()
        };
        let query = query.finish();
        if !query.is_empty() {
            uri = format!("{uri}?{query}");
        }
        Ok(Exchange {
            operation: request.operation(),
            method,
            uri: uri.try_into().map_err(unsendable)?,
            body,
            reading: Reading { dialect: Dialect::V1, request_id: None },
            max_reply_bytes: self.max_reply_bytes,
        })
    }

    /// The specification's prose subscribes with POST and its definition with GET, and servers
    /// have followed either.
    async fn subscribe(&self, head: Outgoing, mut request: Request) -> Result<Reply, A2aError> {
        match self.exchange(Method::POST, &mut request)?.run(&self.http, head.clone()).await {
            Err(error) if error.kind() == ErrorKind::MethodNotFound => {}
            outcome => return outcome,
        }
        self.exchange(Method::GET, &mut request)?.run(&self.http, head).await
    }
}

impl Wire for RestWire {
    async fn call(&self, head: Outgoing, mut request: Request) -> Result<Reply, A2aError> {
        let method = match request.operation() {
            Operation::SubscribeToTask => return Box::pin(self.subscribe(head, request)).await,
            Operation::SendMessage
            | Operation::SendStreamingMessage
            | Operation::CancelTask
            | Operation::CreatePushConfig => Method::POST,
            Operation::DeletePushConfig => Method::DELETE,
            Operation::GetTask
            | Operation::ListTasks
            | Operation::GetPushConfig
            | Operation::ListPushConfigs
            | Operation::GetExtendedAgentCard => Method::GET,
        };
        self.exchange(method, &mut request)?.run(&self.http, head).await
    }
}

fn path(request: &Request) -> Result<String, A2aError> {
    let task = |id: &str, verb: &str| Ok(format!("/tasks/{}{verb}", segment("id", id)?));
    let configs = |task_id: &str| -> Result<String, A2aError> {
        Ok(format!("/tasks/{}/pushNotificationConfigs", segment("taskId", task_id)?))
    };
    let config = |task_id, id| Ok(format!("{}/{}", configs(task_id)?, segment("id", id)?));
    match request {
        Request::SendMessage(_) => Ok("/message:send".into()),
        Request::SendStreamingMessage(_) => Ok("/message:stream".into()),
        Request::GetTask(params) => task(&params.id, ""),
        Request::ListTasks(_) => Ok("/tasks".into()),
        Request::CancelTask(params) => task(&params.id, ":cancel"),
        Request::SubscribeToTask(params) => task(&params.id, ":subscribe"),
        Request::CreatePushConfig(params) => configs(params.task_id.as_deref().unwrap_or_default()),
        Request::GetPushConfig(params) => config(&params.task_id, &params.id),
        Request::ListPushConfigs(params) => configs(&params.task_id),
        Request::DeletePushConfig(params) => config(&params.task_id, &params.id),
        Request::GetExtendedAgentCard(_) => Ok("/extendedAgentCard".into()),
    }
}

/// `value` as one path segment. The three that are refused would address something else.
fn segment(field: &str, value: &str) -> Result<impl Display, A2aError> {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let fault = match value {
        "" => "is required",
        "." | ".." => "cannot be written in a URL",
        _ => return Ok(utf8_percent_encode(value, RESERVED)),
    };
    Err(A2aError::invalid_field(field, fault).with_delivery(Delivery::NotSent))
}
