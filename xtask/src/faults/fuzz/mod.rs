//! Feeds our parsers with mutations of good input: none may panic, hang or blow up.

mod content;
mod files;
mod mutate;
mod secrets;
mod values;
mod wire;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use fastrand::Rng;

use super::{cap_memory, status_kib};
use crate::tools;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Runs only the targets with this in their name.
    only: Option<String>,
    /// How many inputs each target gets.
    #[arg(long, default_value_t = 1000)]
    inputs: u64,
    /// Another seed gives other mutations.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub(crate) fn run(options: Options) -> anyhow::Result<()> {
    cap_memory()?;
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        PANICS.fetch_add(1, Ordering::Relaxed);
        report(panic);
    }));
    let (announce, announced) = mpsc::channel();
    // Its stack is as small as those on which the parsers run in the product.
    let fuzzer = std::thread::spawn(move || fuzz_all(&options, &announce));
    let mut latest = Vec::new();
    loop {
        match announced.recv_timeout(HANG) {
            Ok(input) => latest = input,
            Err(RecvTimeoutError::Timeout) => bail!("hang on {}", keep("hang", &latest)?),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    fuzzer.join().map_err(|_| anyhow!("the fuzzer panicked"))?
}

/// A parser, and good inputs for it.
struct Target {
    name: &'static str,
    samples: Vec<Vec<u8>>,
    parse: Box<Parse>,
}

/// Takes the number of a sample and a mutation of it, and tells whether that was accepted.
/// An error is a broken promise of the parser's.
type Parse = dyn Fn(usize, &[u8]) -> anyhow::Result<bool>;

impl Target {
    fn new(
        name: &'static str,
        samples: impl IntoIterator<Item = impl Into<Vec<u8>>>,
        parse: impl Fn(usize, &[u8]) -> anyhow::Result<bool> + 'static,
    ) -> Self {
        Self {
            name,
            samples: samples.into_iter().map(Into::into).collect(),
            parse: Box::new(parse),
        }
    }

    fn of_text(
        name: &'static str,
        samples: impl IntoIterator<Item = impl Into<Vec<u8>>>,
        parse: impl Fn(usize, &str) -> anyhow::Result<bool> + 'static,
    ) -> Self {
        Self::new(name, samples, move |sample, input| {
            parse(sample, &String::from_utf8_lossy(input))
        })
    }

    /// For a parser that takes a path.
    fn of_file<T, E: ToString>(
        name: &'static str,
        samples: impl IntoIterator<Item = impl Into<Vec<u8>>>,
        read: impl Fn(&Path) -> Result<T, E> + 'static,
    ) -> anyhow::Result<Self> {
        let file = tempfile::NamedTempFile::new()?;
        Ok(Self::new(name, samples, move |_, input| {
            std::fs::write(&file, input)?;
            Ok(read(file.path()).map_err(|error| error.to_string()).is_ok())
        }))
    }

    /// Gives how many inputs were accepted.
    fn fuzz(&self, options: &Options, announce: &Sender<Vec<u8>>) -> anyhow::Result<u64> {
        for (number, sample) in self.samples.iter().enumerate() {
            let is_good = self.try_on(number, sample)?;
            ensure!(is_good, "a sample is refused: {}", String::from_utf8_lossy(sample));
        }
        let (mut rng, mut accepted) = (Rng::with_seed(options.seed), 0);
        let mut pool = Vec::from_iter(self.samples.iter().cloned().enumerate());
        for _ in 0..options.inputs {
            let among = if rng.bool() { self.samples.len() } else { pool.len() };
            let (number, parent) = &pool[rng.usize(..among)];
            let input = mutate::mutated(parent, &self.samples, &mut rng.fork());
            announce.send(input.clone())?;
            match self.try_on(*number, &input) {
                Err(error) => {
                    bail!("{error:#}, on {} of sample {number}", keep(self.name, &input)?)
                }
                Ok(false) => continue,
                Ok(true) => accepted += 1,
            }
            // What is still accepted is mutated further, to get past the first checks.
            if input.len() < 4096 {
                pool.push((*number, input));
            }
        }
        Ok(accepted)
    }

    fn try_on(&self, sample: usize, input: &[u8]) -> anyhow::Result<bool> {
        let (panics, began) = (PANICS.load(Ordering::Relaxed), Instant::now());
        let outcome = catch_unwind(AssertUnwindSafe(|| (self.parse)(sample, input)));
        // A panic that the product catches counts too.
        let accepted = outcome.ok().filter(|_| PANICS.load(Ordering::Relaxed) == panics);
        let accepted = accepted.context("panic")??;
        if began.elapsed() > MOST_CPU {
            let before = cpu_time()?;
            (self.parse)(sample, input)?;
            let spent = cpu_time()? - before;
            ensure!(spent < MOST_CPU, "{} bytes took {spent:?}", input.len());
        }
        if input.len() > 4096 {
            let peak = status_kib("self", "VmHWM")?;
            ensure!(peak < MOST_MEMORY_KIB, "memory reached {peak} KiB");
        }
        Ok(accepted)
    }
}

fn fuzz_all(options: &Options, announce: &Sender<Vec<u8>>) -> anyhow::Result<()> {
    let targets = [
        values::targets(),
        files::targets()?,
        secrets::targets()?,
        content::targets()?,
        wire::targets()?,
    ];
    let only = options.only.as_deref().unwrap_or_default();
    let (mut tried, mut failed) = (0, 0);
    for target in targets.iter().flatten().filter(|target| target.name.contains(only)) {
        // Said first, since a stack overflow ends the process.
        eprint!("{:<22}", target.name);
        tried += 1;
        match target.fuzz(options, announce) {
            Ok(accepted) => eprintln!("{accepted} of {} inputs accepted", options.inputs),
            Err(error) => {
                failed += 1;
                eprintln!("FAILED: {error:#}");
            }
        }
    }
    ensure!(tried > 0, "no target has {only:?} in its name");
    ensure!(failed == 0, "{failed} of {tried} targets failed");
    let peak = status_kib("self", "VmHWM")?;
    ensure!(peak < MOST_MEMORY_KIB, "memory reached {peak} KiB");
    Ok(())
}

/// Writes an input to a file, and gives its path.
fn keep(name: &str, input: &[u8]) -> anyhow::Result<String> {
    let path = tools::root().join("target/fuzz").join(name.replace(' ', "-"));
    tools::shell()?.write_file(&path, input)?;
    Ok(path.display().to_string())
}

/// Of this thread. Unlike the time that passes, it does not grow on a busy machine.
fn cpu_time() -> anyhow::Result<Duration> {
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(Duration::from_nanos(figures.split(' ').next().unwrap_or_default().parse()?))
}

static PANICS: AtomicUsize = AtomicUsize::new(0);

const HANG: Duration = Duration::from_mins(3);
/// Enough for linear work on the largest input in a debug build, and not for quadratic work.
const MOST_CPU: Duration = Duration::from_secs(3);
const MOST_MEMORY_KIB: usize = 512 << 10;
