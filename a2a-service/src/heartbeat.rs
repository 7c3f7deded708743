//! Signs of life while an agent waits for a long piece of work.

use std::time::Duration;

use a2a_spec::{Json, Metadata};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::conversations::Conversation;
use crate::event::{Event, kind};
use crate::handler::BoxError;
use crate::object::Object;
use crate::turn::Turn;

/// The agent starts heartbeats with `initial` and stops them with `end`; the service sends the rest.
pub(crate) struct Heartbeat {
    phase: watch::Sender<Phase>,
    /// The last `seq` of the conversation, once it is known.
    seq: tokio::sync::Mutex<Option<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    NotStarted,
    Running { since: Instant },
    Ended,
}

impl Heartbeat {
    pub(crate) fn new(running: bool) -> Self {
        let phase =
            if running { Phase::Running { since: Instant::now() } } else { Phase::NotStarted };
        Self { phase: watch::Sender::new(phase), seq: tokio::sync::Mutex::default() }
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Running { .. })
    }

    /// Passes on a heartbeat of the agent's with its `seq`, but only one `end` for each `initial`.
    pub(crate) async fn relay(&self, mut event: Event, turn: &Turn) -> Result<(), BoxError> {
        let nested = event.data.object("data");
        match nested.as_ref().unwrap_or(&event.data).text("heartbeat_type").as_deref() {
            Some("initial") => {
                self.phase.send_replace(Phase::Running { since: Instant::now() });
            }
            Some("end") if self.phase.send_replace(Phase::Ended) == Phase::Ended => return Ok(()),
            _ => {}
        }
        // Held until the frame is written, so that frames go out in the order of their numbers.
        let mut last = self.seq.lock().await;
        let seq = Json::encode(&next_seq(&mut last, turn).await?)?;
        match nested {
            Some(members) => event.data.insert("data", Json::encode(&members.with("seq", seq))?),
            None => event.data.insert("seq", seq),
        };
        turn.emit(&event).await
    }

    /// Ends running heartbeats with `status`.
    pub(crate) async fn end(&self, status: &str, turn: &Turn) -> Result<(), BoxError> {
        if self.is_running() { self.relay(frame("end", status, turn)?, turn).await } else { Ok(()) }
    }

    /// Sends the service's heartbeats, and returns only if one cannot be written.
    pub(crate) async fn keep_beating(&self, turn: &Turn) -> BoxError {
        let config = turn.shared.heartbeat;
        let interval = config.interval_seconds.get().max(SECOND);
        let timeout = config.timeout_seconds.get().max(interval + SECOND);
        let mut phases = self.phase.subscribe();
        loop {
            let running = match *phases.borrow_and_update() {
                Phase::Running { since } => Some(since),
                Phase::NotStarted | Phase::Ended => None,
            };
            let tick = async {
                let since = running?;
                sleep(interval).await;
                Some(since)
            };
            let since = tokio::select! {
                biased;
                _ = phases.changed() => continue,
                Some(since) = tick => since,
            };
            let beat = async {
                if since.elapsed() > timeout {
                    self.end("timeout", turn).await
                } else {
                    self.relay(frame("normal", "processing", turn)?, turn).await
                }
            };
            if let Err(error) = beat.await {
                return error;
            }
        }
    }
}

async fn next_seq(last: &mut Option<u64>, turn: &Turn) -> Result<u64, BoxError> {
    let (task, values) = (&turn.task, &turn.shared.store);
    let tenant = task.request().tenant.as_ref();
    let key = Conversation::new(task.call(), tenant, turn.origin(), task.context_id()).key("seq");
    let before = match *last {
        Some(seq) => seq,
        None => values.value(&key).await?.and_then(|seq| seq.parse().ok()).unwrap_or(0),
    };
    let seq = *last.insert(before + 1);
    values.set_value(&key, seq.to_string().into(), turn.shared.retention).await?;
    Ok(seq)
}

fn frame(heartbeat_type: &str, status: &str, turn: &Turn) -> Result<Event, BoxError> {
    let members = [
        ("contract_version", "HB-CONTRACT-1.0"),
        ("request_id", turn.task.context_id()),
        ("heartbeat_type", heartbeat_type),
        ("status", status),
        ("timestamp", &format!("{:.0}", jiff::Timestamp::now())),
        ("source", "a2a_service"),
    ]
    .map(|(name, value)| (name, Json::string(value)));
    Ok(Event::text(kind::HEARTBEAT, "").with("data", Json::encode(&Metadata::from_iter(members))?))
}

const SECOND: Duration = Duration::from_secs(1);
