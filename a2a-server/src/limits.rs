//! What a server takes on.

use std::time::Duration;

/// The bounds of an [`AgentServer`](crate::AgentServer). Stores have their own.
///
/// Sizes are estimates of memory use, not lengths on the wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Turns that run at once; more sends are refused. 100,000 by default.
    pub max_running_turns: usize,
    /// What one task may accumulate; the agent's next write fails. 256 MiB by default.
    pub max_task_bytes: usize,
    /// How far a stream may fall behind its task before it ends with an error. 64 MiB by default.
    pub max_backlog_bytes: usize,
    /// Open streams of one task. 1,000 by default.
    pub max_streams_per_task: usize,
    /// How long a message waits for its task to finish with the one before. 30 s by default.
    pub busy_wait: Duration,
    /// How long a turn that awaits [`stopped`](crate::Turn::stopped) may go on after it was
    /// stopped. 10 s by default.
    pub wind_down: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_running_turns: 100_000,
            max_task_bytes: 256 << 20,
            max_backlog_bytes: 64 << 20,
            max_streams_per_task: 1_000,
            busy_wait: Duration::from_secs(30),
            wind_down: Duration::from_secs(10),
        }
    }
}
