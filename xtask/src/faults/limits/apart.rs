//! Trials on a runtime of their own, whose clock can skip ahead and whose work ends with it.

use std::time::Duration;

use anyhow::Context;
use tokio::time::{pause, resume, sleep};

/// Like [`edge`](super::edge), with a new runtime for each attempt.
pub(super) async fn edge<Attempt: Future<Output = anyhow::Result<()>>>(
    name: &str,
    sizes: [usize; 2],
    words: &str,
    attempt: impl Fn(usize) -> Attempt + Copy + Send + 'static,
) -> anyhow::Result<()> {
    super::edge(name, sizes, words, async |size| {
        let (report, outcome) = tokio::sync::oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::spawn(move || {
            let outcome = runtime.block_on(attempt(size));
            drop(runtime);
            drop(report.send(outcome));
        });
        outcome.await.context("the attempt panicked")?
    })
    .await
}

/// Lets seconds pass at once. Sockets get a moment of real time before and after.
pub(super) async fn skip(seconds: usize) {
    sleep(MOMENT).await;
    pause();
    sleep(self::seconds(seconds).saturating_sub(MOMENT)).await;
    resume();
    sleep(MOMENT).await;
}

pub(super) fn seconds(count: usize) -> Duration {
    Duration::from_secs(count as u64)
}

pub(super) const MOMENT: Duration = Duration::from_millis(200);
