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
use redis::{AsyncConnectionConfig, Client, IntoConnectionInfo, RedisResult, TlsCertificates};

use super::RedisOptions;
use crate::store::StoreError;

pub(super) struct Link {
    client: Client,
    timeout: Duration,
    current: Mutex<Current>,
}

#[derive(Default)]
struct Current {
    /// Counts the attempts, so that a late failure does not end a newer connection.
    number: u64,
    /// One attempt, shared by all who need the connection meanwhile.
    attempt: Option<Shared<BoxFuture<'static, Result<MultiplexedConnection, StoreError>>>>,
}

impl Link {
    pub(super) fn new(url: &str, options: &RedisOptions) -> Result<Self, StoreError> {
        let root_cert = options.ca_file.as_ref().map(a2a_files::read_pem_or_der).transpose();
        let root_cert = root_cert.map_err(|problems| StoreError::Open(problems.to_string()))?;
        let client = url.into_connection_info().and_then(|info| {
            let info = info.set_tcp_settings(TcpSettings::default().set_nodelay(true));
            match root_cert {
                None => Client::open(info),
                _ => Client::build_with_tls(info, TlsCertificates { client_tls: None, root_cert }),
            }
        });
        let client = client
            .map_err(|error| StoreError::Open(format!("the Redis URL cannot be used: {error}")))?;
        Ok(Self { client, timeout: options.timeout, current: Mutex::default() })
    }

    /// Without the credentials.
    pub(super) fn address(&self) -> String {
        self.client.get_connection_info().addr().to_string()
    }

    /// Makes a call, and gives up the connection if the outcome casts doubt on it.
    pub(super) async fn call<T, Call: Future<Output = RedisResult<T>>>(
        &self,
        call: impl FnOnce(MultiplexedConnection) -> Call,
    ) -> Result<T, StoreError> {
        let (attempt, number) = {
            let mut current = self.current.lock();
            (current.attempt.get_or_insert_with(|| self.connect().shared()).clone(), current.number)
        };
        let connection = attempt.await.inspect_err(|_| self.give_up(number))?;
        call(connection).await.map_err(|error| {
            // After a failover the old primary stays reachable, but read-only. Redis 6 says so
            // only in the text of a script's error.
            let said = error.to_string() + error.code().unwrap_or_default();
            let is_demoted = said.contains("READONLY") || said.contains("MASTERDOWN");
            if error.is_io_error() || error.is_unrecoverable_error() || is_demoted {
                self.give_up(number);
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
