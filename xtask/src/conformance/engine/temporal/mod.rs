//! The engine's cases on Temporal.
//!
//! It is a test so that `cargo xtask temporal` builds the SDK once for this and the rest.

mod server;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::oneshot;
use workflow_temporal::{Error, NewRun, Server, Temporal};

use self::server::DevServer;
use super::{Driver, Trial, as_json, run_on};
use crate::conformance::{Corpus, Report};
use crate::temporal::CORPORA;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs temporal and the corpus: cargo xtask temporal DIR"]
async fn the_engine_corpus_gives_the_same_results() -> anyhow::Result<()> {
    let folder = PathBuf::from(std::env::var_os(CORPORA).expect("the folder of the corpora"));
    let server = DevServer::start().await;
    let temporal = Server::at(&server.address).connect().await?;
    let (driver, mut report) = (OnTemporal { temporal, runs: 0.into() }, Report::default());

    // The development server falls behind with many workers starting at once.
    run_on(&[&driver], 4, &folder.join(Corpus::Engine.file_name()), &mut report).await?;

    let runs = driver.runs.into_inner();
    println!("{} passed, {} failed; {runs} were runs on Temporal", report.passed, report.failed);
    assert!(runs > 0 && report.failed == 0);
    Ok(())
}

struct OnTemporal {
    temporal: Temporal,
    runs: AtomicUsize,
}

#[async_trait]
impl Driver for OnTemporal {
    fn name(&self) -> &'static str {
        "on Temporal"
    }

    /// Each case has its own agents and callbacks, and so its own queue and worker.
    async fn run(&self, trial: Trial) -> anyhow::Result<Vec<Value>> {
        let id = format!("case-{}", self.runs.fetch_add(1, Ordering::Relaxed));
        let temporal = self.temporal.on_queue(&id);
        let (stop, stopped) = oneshot::channel::<()>();
        let worker = temporal.worker(trial.control, &trial.client);
        let work = async { Ok(worker.run_until(async { drop(stopped.await) }).await?) };
        let run = async {
            let mut run = NewRun::new(&id, trial.workflow);
            run.intent = trial.intent.into();
            temporal.start(run).await?;
            let mut run = loop {
                match temporal.read(&id).await {
                    Err(Error::NoWorker) => {}
                    read => break read?,
                }
            };
            run.outcome().await?;
            drop(stop);
            as_json(run.events_after(0))
        };
        Ok(tokio::try_join!(run, work)?.0)
    }
}
