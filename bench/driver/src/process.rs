//! Contenders as pinned processes, and what the kernel says they used.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, bail, ensure};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

#[derive(Clone, Copy, Debug)]
pub enum Program {
    Ours,
    Peers,
    Python(&'static str),
}

/// A program and its arguments, in which `{url}` stands for the remote agent.
#[derive(Clone, Debug)]
pub struct Invocation(pub Program, pub String);

#[derive(Clone, Copy, Debug)]
pub enum Core {
    Measured,
    Load,
}

#[derive(Debug)]
pub struct Programs {
    python: PathBuf,
    cores: [usize; 2],
}

impl Programs {
    /// Also moves this process to the load's core.
    pub fn new(python: PathBuf) -> anyhow::Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let cores = Vec::from_iter((0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)));
        let [measured, .., load] = cores[..] else { bail!("the benchmark needs two cores") };
        let mut own = CpuSet::new();
        own.set(load);
        sched_setaffinity(None, &own)?;
        Ok(Self { python, cores: [measured, load] })
    }

    /// Starts the program and waits for its first line: an address, or a job's result.
    pub async fn start(&self, what: &Invocation, core: Core, url: &str) -> anyhow::Result<Process> {
        let mut command = Command::new("taskset");
        command.arg("-c").arg(self.cores[core as usize].to_string());
        let sibling = |name| anyhow::Ok(std::env::current_exe()?.with_file_name(name));
        match what.0 {
            Program::Ours => command.arg(sibling("bench-ours")?),
            Program::Peers => command.arg(sibling("bench-peers")?),
            Program::Python(script) => {
                let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("python");
                command.arg(&self.python).arg(scripts.join(script))
            }
        };
        command.args(what.1.split(' ').map(|argument| argument.replace("{url}", url)));
        let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let stats = procfs::process::Process::new(child.id().context("no id")?.try_into()?)?;
        let mut first_line = String::new();
        BufReader::new(child.stdout.as_mut().context("no pipe")?)
            .read_line(&mut first_line)
            .await?;
        ensure!(!first_line.is_empty(), "{what:?} ended without a word");
        Ok(Process { first_line: first_line.trim().to_owned(), stats, _child: child })
    }
}

#[derive(Debug)]
pub struct Process {
    pub first_line: String,
    stats: procfs::process::Process,
    _child: Child,
}

impl Process {
    /// A server's address and its path for JSON-RPC, which it need not print if that is `/`.
    pub fn endpoint(&self) -> (&str, &str) {
        let line = &*self.first_line;
        line.find('/').map_or((line, "/"), |slash| line.split_at(slash))
    }

    /// User and system time of all threads.
    pub fn cpu_seconds(&self) -> anyhow::Result<f64> {
        let stat = self.stats.stat()?;
        Ok((stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64)
    }

    pub fn resident_kib(&self) -> anyhow::Result<f64> {
        Ok(self.stats.status()?.vmrss.context("the process has ended")? as f64)
    }
}
