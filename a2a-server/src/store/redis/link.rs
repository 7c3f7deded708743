//! The connection to Redis, made again on the first call after it fails.
//!
//! The client library's own manager keeps a connection that has gone silent, and never retries
//! after Redis has refused a handshake, as it may while it starts.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use redis::aio::{MultiplexedConnection, PubSub};
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, IntoConnectionInfo, RedisResult};

use crate::store::StoreError;

pub(super) struct Link {
    client: Client,
    timeout: Duration,
    current: Mutex<Current>,
}

#[derive(Default)]
struct Current {
    number: u64,
    /// One attempt, shared by all who need the connection meanwhile.
    attempt: Option<Shared<BoxFuture<'static, Result<MultiplexedConnection, StoreError>>>>,
}

pub(super) struct Connection {
    pub(super) redis: MultiplexedConnection,
    /// Counts up, so that a script can refuse a late write from a connection that was given up.
    pub(super) number: u64,
}

impl Link {
    pub(super) fn new(url: &str, timeout: Duration) -> Result<Self, StoreError> {
        let client = url
            .into_connection_info()
            .map(|info| info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))
            .and_then(Client::open)
            .map_err(|error| StoreError::Open(format!("the Redis URL cannot be used: {error}")))?;
        Ok(Self { client, timeout, current: Mutex::default() })
    }

    /// Without the credentials.
    pub(super) fn address(&self) -> String {
        self.client.get_connection_info().addr().to_string()
    }

    pub(super) async fn connection(&self) -> Result<Connection, StoreError> {
        let (attempt, number) = {
            let mut current = self.current.lock();
            (current.attempt.get_or_insert_with(|| self.connect().shared()).clone(), current.number)
        };
        let redis = attempt.await.inspect_err(|_| self.give_up(number))?;
        Ok(Connection { redis, number })
    }

    /// Gives up the connection if `outcome` casts doubt on it.
    pub(super) fn checked<T>(
        &self,
        connection: &Connection,
        outcome: RedisResult<T>,
    ) -> Result<T, StoreError> {
        outcome.map_err(|error| {
            // After a failover the old primary stays reachable, but read-only.
            let is_demoted = error.code() == Some("READONLY");
            if error.is_io_error() || error.is_unrecoverable_error() || is_demoted {
                self.give_up(connection.number);
            }
            StoreError::unavailable(error)
        })
    }

    /// A connection of its own: Redis allows a subscriber only a small output buffer.
    pub(super) async fn subscribe(&self, channel: &str) -> Result<PubSub, StoreError> {
        let subscribe = async {
            let mut subscription = self.client.get_async_pubsub().await?;
            subscription.subscribe(channel).await.map(|()| subscription)
        };
        let outcome = tokio::time::timeout(self.timeout, subscribe).await;
        outcome.map_err(StoreError::unavailable)?.map_err(StoreError::unavailable)
    }

    fn connect(&self) -> BoxFuture<'static, Result<MultiplexedConnection, StoreError>> {
        let (client, timeout) = (self.client.clone(), Some(self.timeout));
        Box::pin(async move {
            let config = AsyncConnectionConfig::new();
            let config = config.set_connection_timeout(timeout).set_response_timeout(timeout);
            let connection = client.get_multiplexed_async_connection_with_config(&config).await;
            connection.map_err(StoreError::unavailable)
        })
    }

    fn give_up(&self, number: u64) {
        let mut current = self.current.lock();
        if current.number == number {
            *current = Current { number: number + 1, attempt: None };
        }
    }
}
