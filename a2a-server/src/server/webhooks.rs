//! The operations on a task's webhooks.

use a2a_spec::{
    A2aError, CallContext, DeleteTaskPushNotificationConfigRequest, ErrorKind,
    GetTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, Operation, TaskPushNotificationConfig, Validate,
};

use super::Core;
use crate::push::Push;
use crate::store::{Owner, TaskKey, Webhook};

impl Core {
    pub(super) async fn create_webhook(
        &self,
        call: CallContext,
        mut config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig, A2aError> {
        self.push(Operation::CreatePushConfig)?;
        config.validate()?;
        let owner = Owner::of(&call, config.tenant.clone());
        let key = TaskKey { id: config.task_id.clone().unwrap_or_default(), owner };
        self.put_webhook(&key, &self.register_webhook(&call, &mut config)?).await?;
        Ok(config)
    }

    pub(super) async fn get_webhook(
        &self,
        call: CallContext,
        request: GetTaskPushNotificationConfigRequest,
    ) -> Result<TaskPushNotificationConfig, A2aError> {
        let push = self.push(Operation::GetPushConfig)?;
        request.validate()?;
        let key = TaskKey { id: request.task_id, owner: Owner::of(&call, request.tenant) };
        let webhooks = self.webhooks(&key).await?;
        let Some(webhook) = webhooks.iter().find(|webhook| webhook.id == request.id) else {
            let message = format!("task {:?} has no webhook {:?}", key.id, request.id);
            return Err(A2aError::new(ErrorKind::TaskNotFound, message));
        };
        config_of(push, &key, webhook)
    }

    pub(super) async fn list_webhooks(
        &self,
        call: CallContext,
        request: ListTaskPushNotificationConfigsRequest,
    ) -> Result<ListTaskPushNotificationConfigsResponse, A2aError> {
        let push = self.push(Operation::ListPushConfigs)?;
        request.validate()?;
        let key = TaskKey { id: request.task_id, owner: Owner::of(&call, request.tenant) };
        let mut webhooks = self.webhooks(&key).await?;
        // A page token is the id with which the page starts.
        webhooks.retain(|webhook| request.page_token.as_ref().is_none_or(|id| webhook.id >= *id));
        webhooks.sort_unstable_by(|left, right| left.id.cmp(&right.id));
        let size = if request.page_size == 0 { usize::MAX } else { request.page_size as usize };
        let page = webhooks.iter().take(size).map(|webhook| config_of(push, &key, webhook));
        Ok(ListTaskPushNotificationConfigsResponse {
            configs: page.collect::<Result<_, _>>()?,
            next_page_token: webhooks.get(size).map(|next| next.id.clone()).unwrap_or_default(),
        })
    }

    pub(super) async fn delete_webhook(
        &self,
        call: CallContext,
        request: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<(), A2aError> {
        self.push(Operation::DeletePushConfig)?;
        request.validate()?;
        let key = TaskKey { id: request.task_id, owner: Owner::of(&call, request.tenant) };
        let task_exists = self.ledger.store.delete_webhook(&key, &request.id).await?;
        if task_exists { Ok(()) } else { Err(A2aError::task_not_found(&key.id)) }
    }

    pub(super) fn register_webhook(
        &self,
        call: &CallContext,
        config: &mut TaskPushNotificationConfig,
    ) -> Result<Webhook, A2aError> {
        self.push(Operation::CreatePushConfig)?.register(config, call.dialect)
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Vec<Webhook>, A2aError> {
        self.ledger.store.webhooks(key).await?.ok_or_else(|| A2aError::task_not_found(&key.id))
    }

    fn push(&self, wanted_for: Operation) -> Result<&Push, A2aError> {
        let courier = self.ledger.courier.as_ref().ok_or_else(|| wanted_for.unsupported())?;
        Ok(&courier.push)
    }
}

fn config_of(
    push: &Push,
    key: &TaskKey,
    webhook: &Webhook,
) -> Result<TaskPushNotificationConfig, A2aError> {
    // One that came inside a send was stored before its task had an id.
    Ok(TaskPushNotificationConfig { task_id: Some(key.id.clone()), ..push.unseal(webhook)?.config })
}
