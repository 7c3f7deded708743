//! Timeouts and retries of single tasks.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How one task departs from the client's settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskOptions {
    /// The time that each attempt may take, in place of the client's.
    pub timeout: Option<Duration>,
    /// When to send a remote task again. Without it, never.
    pub retry: Option<Retry>,
}

/// When and how often to send a remote task again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    /// The most attempts, the first included.
    pub attempts: u32,
    /// The wait before the second attempt. It doubles for each further one.
    pub backoff: Duration,
    /// The longest wait, unless the agent names a longer one in `Retry-After`.
    pub max_backoff: Duration,
    /// Declares that doing the task twice does no harm, so that it is also repeated after a remote
    /// failure, a timeout or an unknown outcome. Otherwise only a message that provably was not
    /// taken is sent again.
    pub safe_to_repeat: bool,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 3,
            backoff: Duration::from_secs(1),
            max_backoff: Duration::from_secs(30),
            safe_to_repeat: false,
        }
    }
}
