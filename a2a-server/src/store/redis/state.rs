//! Values, locks and rate counters in Redis.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use a2a_spec::Text;
use async_trait::async_trait;
use redis::{Script, cmd};
use uuid::Uuid;

use super::{RedisStore, millis, script};
use crate::store::{Admission, Lock, SharedState, StoreError, Window};

#[async_trait]
impl SharedState for RedisStore {
    async fn value(&self, key: &str) -> Result<Option<Text>, StoreError> {
        let key = self.replica.key("value", key);
        Ok(self.replica.query::<Option<String>>(cmd("GET").arg(key)).await?.map(Text::from))
    }

    async fn set_value(&self, key: &str, value: Text, ttl: Duration) -> Result<(), StoreError> {
        let key = self.replica.key("value", key);
        self.replica.query(cmd("SET").arg(key).arg(&*value).arg("PX").arg(millis(ttl))).await
    }

    async fn remove_value(&self, key: &str) -> Result<(), StoreError> {
        self.replica.query(cmd("DEL").arg(self.replica.key("value", key))).await
    }

    async fn try_lock(&self, key: &str) -> Result<Option<Lock>, StoreError> {
        let replica = Arc::clone(&self.replica);
        let (key, token) = (replica.key("lock", key), Uuid::new_v4().simple().to_string());
        let lease = millis(replica.options.lease);
        let mut take = cmd("SET");
        take.arg(&key).arg(&token).arg("NX").arg("PX").arg(lease);
        if !replica.query::<bool>(&take).await? {
            return Ok(None);
        }
        replica.locks.lock().insert(token.clone(), key.clone());
        let runtime = tokio::runtime::Handle::current();
        Ok(Some(Lock::new(move || {
            replica.locks.lock().remove(&token);
            runtime.spawn(async move {
                // If this fails the lock runs out, since it is no longer renewed.
                drop(replica.run::<()>(&UNLOCK, |script| script.arg(key).arg(token)).await);
            });
        })))
    }

    async fn admit(&self, windows: &[Window<'_>]) -> Result<Admission, StoreError> {
        let windows = windows.iter().map(|window| {
            let member = window.member.map(|it| serde_json::json!([window.key, it]).to_string());
            (window.key, window.limit, millis(window.period), member.unwrap_or_default())
        });
        let (request, windows) = (Uuid::new_v4().simple().to_string(), Vec::from_iter(windows));
        let refusal: Option<(usize, u64)> =
            self.replica.run(&ADMIT, |script| script.arg(request).arg(windows)).await?;
        Ok(refusal.map_or(Admission::Admitted, |(window, wait)| Admission::Refused {
            window,
            retry_after: Duration::from_millis(wait),
        }))
    }
}

static ADMIT: LazyLock<Script> = script!("admit");
static UNLOCK: LazyLock<Script> = script!("unlock");
