//! Admits the sends of both entries: rate limits, one turn at a time, and the conversation's task.

mod claim;
mod identity;

use std::error::Error;
use std::sync::Arc;

use a2a_server::AgentServer;
use a2a_server::store::{Admission, Detail, Owner, TaskKey, Window};
use a2a_spec::{
    A2aApi, A2aError, CallContext, CancelTaskRequest, ContextId, Delivery, ErrorKind, EventStream,
    GetTaskRequest, ListTasksRequest, ListTasksResponse, Message, SendMessageRequest,
    SendMessageResponse, SubscribeToTaskRequest, Task, TaskId, async_trait,
};

pub(crate) use self::claim::Claim;
use self::claim::{HANDOVER, lock_key};
pub(crate) use self::identity::{Conversation, Origin};
use crate::config::{RateLimit, RateLimits};
use crate::executor::Shared;
use crate::record::Record;
use crate::request::{AllowList, Request, is_delegated};

/// The service as an [`A2aApi`].
pub(crate) struct Conversations {
    pub(crate) server: AgentServer,
    pub(crate) shared: Arc<Shared>,
    pub(crate) rate_limits: RateLimits,
    pub(crate) allowed: AllowList,
}

impl Conversations {
    /// Counts a send against the configured windows.
    pub(crate) async fn count(&self, conversation: &Conversation<'_>) -> Result<(), A2aError> {
        let RateLimits { conversation: own, agent } = self.rate_limits;
        if own.is_none() && agent.is_none() {
            return Ok(());
        }
        fn window<'a>(limit: RateLimit, key: &'a str, member: Option<&'a str>) -> Window<'a> {
            Window {
                key,
                limit: limit.max_requests.get(),
                period: limit.window_seconds.get(),
                member,
            }
        }
        let own_key = conversation.key("rate");
        let agent_key = format!("service:agent-rate:{}", conversation.origin.agent_id);
        let own = own.map(|limit| window(limit, &own_key, None));
        let agent = agent.map(|limit| window(limit, &agent_key, Some(&own_key)));
        match self.shared.store.admit(&Vec::from_iter(own.into_iter().chain(agent))).await? {
            Admission::Admitted => Ok(()),
            Admission::Refused { retry_after, .. } => {
                let error =
                    A2aError::new(ErrorKind::ResourceExhausted, "the rate limit was reached");
                Err(error.with_retry_after(retry_after).with_source(Refusal::RateLimited))
            }
        }
    }

    /// Cancels the conversation's task, if it has an unfinished one.
    pub(crate) async fn cancel(
        &self,
        call: &CallContext,
        conversation: &Conversation<'_>,
    ) -> Result<(), A2aError> {
        let Some(task) = self.current_task(conversation).await? else { return Ok(()) };
        match self.server.cancel_task(call.clone(), CancelTaskRequest::new(task.id)).await {
            Err(error) if error.kind() != ErrorKind::TaskNotCancelable => Err(error),
            _ => Ok(()),
        }
    }

    async fn admit(
        &self,
        call: &mut CallContext,
        request: &mut SendMessageRequest,
    ) -> Result<(), A2aError> {
        let admitted = self.try_admit(call, request).await;
        admitted.map_err(|error| {
            self.shared.metrics.refused(match Refusal::of(&error) {
                Some(Refusal::RateLimited) => "rate_limit",
                Some(Refusal::Busy) => "conversation_busy",
                None if error.kind() == ErrorKind::Unavailable => "store_unavailable",
                None => "invalid_request",
            });
            error.with_delivery(Delivery::Refused)
        })
    }

    async fn try_admit(
        &self,
        call: &mut CallContext,
        request: &mut SendMessageRequest,
    ) -> Result<(), A2aError> {
        let SendMessageRequest { message, tenant, .. } = request;
        self.allowed.apply(message).map_err(A2aError::internal)?;
        if let Some(id) = message.task_id.clone().filter(|_| message.context_id.is_none()) {
            let task = self.read(Owner::of(call, tenant.clone()), id.clone()).await?;
            message.context_id =
                Some(task.ok_or_else(|| A2aError::task_not_found(&id))?.context_id);
        }
        let is_new = message.context_id.is_none();
        let context = message.context_id.get_or_insert_with(ContextId::random).clone();
        let origin = call.local.get().unwrap_or(&self.shared.standard_origin);
        let conversation = Conversation::new(call, tenant.as_ref(), origin, &context);
        conversation.check()?;
        self.count(&conversation).await?;

        let claim = if is_delegated(message) {
            // Parallel and nested delegations share their caller's context, and name their tasks.
            None
        } else if is_new {
            Some(Claim { key: conversation.key("task"), lock: None })
        } else if message.task_id.is_some() {
            self.follow_named(&conversation, message).await?
        } else {
            Some(self.claim(&conversation, message).await?)
        };
        if self.shared.hosted.is_some() {
            // Such an agent reads the call, not the envelope in the message.
            call.trace = Request::read(message, &context, call).parent;
        }
        if let Some(claim) = claim {
            call.local.insert(claim);
        }
        Ok(())
    }

    /// Takes the conversation for one turn, and addresses `message` to its task if that waits.
    async fn claim(
        &self,
        conversation: &Conversation<'_>,
        message: &mut Message,
    ) -> Result<Claim, A2aError> {
        let key = conversation.key("task");
        let lock_key = lock_key(&key);
        let lock = self.shared.store.try_lock(&lock_key).await?;
        let task = self.current_task(conversation).await?;
        let lock = match (lock, &task) {
            (_, Some(task)) if task.status.state.is_active() => return Err(busy()),
            (Some(lock), _) => lock,
            (None, None) => return Err(busy()),
            // The last turn has shown its end and is letting go, unless a rival has just begun.
            (None, Some(task)) => {
                let lock = self.shared.store.lock(&lock_key, HANDOVER).await?.ok_or_else(busy)?;
                let now = self.current_task(conversation).await?;
                if now.is_some_and(|now| now.id != task.id || now.status != task.status) {
                    return Err(busy());
                }
                lock
            }
        };
        message.task_id =
            task.filter(|task| task.status.state.is_interrupted()).map(|task| task.id);
        Ok(Claim { key, lock: Some(Arc::new(lock)) })
    }

    /// A message for the remote task that the conversation waits on goes through our own task.
    async fn follow_named(
        &self,
        conversation: &Conversation<'_>,
        message: &mut Message,
    ) -> Result<Option<Claim>, A2aError> {
        let Some(task) = self.mapped_task(conversation).await? else { return Ok(None) };
        let waiting = Record::read(&task.metadata).delegate.map(|remote| remote.id);
        if message.task_id == waiting {
            message.task_id = Some(task.id.clone());
        }
        let renews = message.task_id == Some(task.id);
        Ok(renews.then(|| Claim { key: conversation.key("task"), lock: None }))
    }

    /// The standard entry knows no project or agent, so its unfinished task belongs to them all.
    async fn current_task(
        &self,
        conversation: &Conversation<'_>,
    ) -> Result<Option<Task>, A2aError> {
        let unfinished = |task: &Task| !task.status.state.is_terminal();
        let (own, standard) = (self.mapped_task(conversation).await?, &self.shared.standard_origin);
        if own.as_ref().is_some_and(unfinished) || conversation.origin == standard {
            return Ok(own);
        }
        let shared = Conversation { origin: standard, ..conversation.clone() };
        Ok(self.mapped_task(&shared).await?.filter(unfinished).or(own))
    }

    async fn mapped_task(&self, conversation: &Conversation<'_>) -> Result<Option<Task>, A2aError> {
        match self.shared.store.value(&conversation.key("task")).await? {
            Some(id) => self.read(conversation.owner.clone(), id.as_str().into()).await,
            None => Ok(None),
        }
    }

    async fn read(&self, owner: Owner, id: TaskId) -> Result<Option<Task>, A2aError> {
        let record =
            self.shared.store.read(&TaskKey { id, owner }, Detail::WithoutArtifacts).await?;
        Ok(record.map(|record| record.task))
    }
}

#[async_trait]
impl A2aApi for Conversations {
    async fn send_message(
        &self,
        mut call: CallContext,
        mut request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        self.admit(&mut call, &mut request).await?;
        self.server.send_message(call, request).await
    }

    async fn send_streaming_message(
        &self,
        mut call: CallContext,
        mut request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        self.admit(&mut call, &mut request).await?;
        self.server.send_streaming_message(call, request).await
    }

    async fn get_task(&self, call: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        self.server.get_task(call, request).await
    }

    async fn list_tasks(
        &self,
        call: CallContext,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, A2aError> {
        self.server.list_tasks(call, request).await
    }

    async fn cancel_task(
        &self,
        call: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        self.server.cancel_task(call, request).await
    }

    async fn subscribe_to_task(
        &self,
        call: CallContext,
        request: SubscribeToTaskRequest,
    ) -> Result<EventStream, A2aError> {
        self.server.subscribe_to_task(call, request).await
    }
}

/// The source of the errors that the custom entry answers in a form of their own.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("rate limited")]
    RateLimited,
    #[error("busy")]
    Busy,
}

impl Refusal {
    pub(crate) fn of(error: &A2aError) -> Option<Self> {
        let ours = error.source().and_then(|source| source.downcast_ref()).copied();
        ours.or(a2a_server::is_busy(error).then_some(Self::Busy))
    }
}

fn busy() -> A2aError {
    let why = "the conversation is still working on an earlier message";
    A2aError::new(ErrorKind::UnsupportedOperation, why).with_source(Refusal::Busy)
}
