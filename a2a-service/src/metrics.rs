//! What the service counts, for Prometheus.

use std::fmt;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

/// Labels come from this crate only, so that callers cannot grow the set.
type Counters<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

pub(crate) struct Metrics {
    registry: Registry,
    running: Gauge,
    turns: Counters<1>,
    turn_seconds: Histogram,
    delegations: Counters<2>,
    refusals: Counters<1>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("a2a_service"),
            running: Gauge::default(),
            turns: Family::default(),
            turn_seconds: Histogram::new(exponential_buckets(0.001, 4.0, 12)),
            delegations: Family::default(),
            refusals: Family::default(),
        };
        let Self { registry, running, turns, turn_seconds, delegations, refusals } = &mut metrics;
        registry.register("running_turns", "Turns at work in this process", running.clone());
        registry.register("turns", "Turns, by the state in which they ended", turns.clone());
        registry.register("turn_duration_seconds", "How long turns took", turn_seconds.clone());
        registry.register("delegations", "Remote calls, by form and result", delegations.clone());
        registry.register("refusals", "Sends and delegations turned down", refusals.clone());
        metrics
    }

    pub(crate) fn turn_ended(&self, state: &'static str, took: Duration) {
        self.turns.get_or_create(&[("state", state)]).inc();
        self.turn_seconds.observe(took.as_secs_f64());
    }

    pub(crate) fn delegated(&self, form: &'static str, status: &'static str) {
        self.delegations.get_or_create(&[("form", form), ("status", status)]).inc();
    }

    pub(crate) fn refused(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub(crate) fn render(&self, running_turns: usize) -> Result<String, fmt::Error> {
        self.running.set(running_turns.try_into().unwrap_or(i64::MAX));
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
