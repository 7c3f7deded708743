//! The task store that the settings name.

use std::sync::Arc;

use a2a_server::store::{self, Store, StoreError};
use secrecy::ExposeSecret;

use super::ServiceConfig;

impl ServiceConfig {
    /// Opens the store, for a local agent that needs it too. Give it to
    /// [`ServiceBuilder::store`](crate::ServiceBuilder::store) then.
    pub async fn open_store(&self) -> Result<Arc<dyn Store>, StoreError> {
        let (location, retention) = (self.store_location(), self.retention_seconds.get());
        #[cfg(feature = "redis")]
        if self.allows_replicas() {
            let (prefix, lease) = (self.redis.prefix.clone(), self.redis.lease_seconds.get());
            let options = store::RedisOptions { prefix, lease, retention, ..Default::default() };
            return Ok(Arc::new(store::RedisStore::connect_with(location, options).await?));
        }
        store::open(location, Some(retention)).await
    }

    /// Whether the store is one that several processes share.
    pub fn allows_replicas(&self) -> bool {
        let url = self.store_location().split_once("://");
        url.is_some_and(|(scheme, _)| scheme.to_ascii_lowercase().starts_with("redis"))
    }

    fn store_location(&self) -> &str {
        self.store.as_ref().map_or("memory", ExposeSecret::expose_secret)
    }
}
