//! The process that does the work of runs.

mod activities;
mod listening;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio_util::sync::CancellationToken;
use workflow_engine::{ControlPoint, EngineClient};

pub(crate) use self::activities::Activities;
use crate::workflow::PsopRun;
use crate::{Error, Temporal};

/// Does the runs of one task queue. All workers of a queue need the same agents and control point,
/// since any of them may get any piece of a run.
#[must_use]
pub struct Worker {
    temporal: Temporal,
    activities: Activities,
}

impl Worker {
    pub(crate) fn new(
        temporal: Temporal,
        control: impl ControlPoint,
        client: &EngineClient,
    ) -> Self {
        let (control, client) = (Arc::new(control), client.clone());
        let activities = Activities { control, client, stopping: CancellationToken::new() };
        Self { temporal, activities }
    }

    /// Works until `stop` returns or this future is dropped, and then hands its work back.
    ///
    /// No run is cancelled. Open sends get five seconds to be answered, which keeps them out of
    /// doubt. It needs tokio's multi-threaded runtime.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let stopping = self.activities.stopping.clone().drop_guard();
        // The SDK's worker is not `Send`, so it gets a thread of its own.
        let runtime = tokio::runtime::Handle::current();
        let mut work = tokio::task::spawn_blocking(move || runtime.block_on(self.work()));
        tokio::select! {
            ended = &mut work => return ended.map_err(Error::service)?,
            () = stop => drop(stopping),
        }
        work.await.map_err(Error::service)?
    }

    async fn work(self) -> Result<(), Error> {
        let stopping = self.activities.stopping.clone();
        let slots = TunerHolder::builder()
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(100))
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(ACTIVITY_SLOTS))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .build();
        let options = WorkerOptions::new(self.temporal.task_queue)
            .register_workflow::<PsopRun>()
            .map_err(Error::service)?
            .register_activities(self.activities)
            .deployment_options(WorkerDeploymentOptions::from_build_id(BUILD.into()))
            .tuner(slots)
            .max_heartbeat_throttle_interval(HEARTBEAT)
            .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
            .graceful_shutdown_period(SEND_GRACE)
            .build();
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::service)?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, self.temporal.client, options)
            .map_err(Error::service)?;
        let shut_down = worker.shutdown_handle();
        let mut work = std::pin::pin!(worker.run());
        let ended = match stopping.run_until_cancelled(&mut work).await {
            Some(ended) => ended,
            None => {
                shut_down();
                work.await
            }
        };
        ended.map_err(Error::service)
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("temporal", &self.temporal).finish_non_exhaustive()
    }
}

/// How often work shows that its worker lives. The reply is how it learns that it is cancelled.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
/// The silence after which work is lost.
pub(crate) const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(8);
/// How long a run then waits for the worker that last had it, which may be the dead one. With the
/// timeout above, and the second that Temporal's timers may be late, it stays under 15 seconds.
const STICKY_TIMEOUT: Duration = Duration::from_secs(2);
const SEND_GRACE: Duration = Duration::from_secs(5);
/// Most activities only wait for an agent, and must not keep the brief ones out.
const ACTIVITY_SLOTS: usize = 10_000;
const BUILD: &str = concat!("a2at-", env!("CARGO_PKG_VERSION"));
