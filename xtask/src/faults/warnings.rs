//! Warnings, as an operator would read them.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::util::SubscriberInitExt;

#[derive(Clone, Default)]
pub(super) struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    /// Collects those that have these words.
    pub(super) fn subscriber(&self, words: &'static str) -> impl SubscriberInitExt + use<> {
        let log = tracing_subscriber::fmt().with_max_level(LevelFilter::WARN).with_ansi(false);
        let kept = self.clone();
        log.with_writer(move || Sieve { words, kept: kept.clone() }).finish()
    }

    pub(super) fn mention(&self, name: &str) -> bool {
        self.0.lock().iter().any(|line| line.contains(name))
    }

    /// Fails with the first, if there is one.
    pub(super) fn expect_none(&self) -> anyhow::Result<()> {
        self.0.lock().first().map_or(Ok(()), |line| Err(anyhow::anyhow!("{line}")))
    }
}

struct Sieve {
    words: &'static str,
    kept: Warnings,
}

impl io::Write for Sieve {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(line);
        if text.contains(self.words) {
            self.kept.0.lock().push(text.into_owned());
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
