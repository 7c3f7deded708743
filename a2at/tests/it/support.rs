//! Running the binary.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

/// Longer than anything here takes on a loaded machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// The binary with `args`, in `folder`, without a terminal.
pub(crate) fn a2at(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_a2at"));
    command.current_dir(folder).args(args).stdin(Stdio::null()).kill_on_drop(true);
    command
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    pub(crate) async fn of(command: &mut Command) -> Self {
        let output = timeout(PATIENCE, command.output()).await.expect("an end").expect("a start");
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).expect("UTF-8 on stdout"),
            stderr: String::from_utf8(output.stderr).expect("UTF-8 on stderr"),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// The lines of `--json` output.
    pub(crate) fn json_lines(&self) -> Vec<serde_json::Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}

/// A process that is still running. Dropping it kills it.
#[derive(Debug)]
pub(crate) struct Running {
    process: Child,
    stdout: Lines<BufReader<ChildStdout>>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().expect("a start");
        let stdout = BufReader::new(process.stdout.take().expect("a pipe")).lines();
        Self { process, stdout }
    }

    #[cfg(feature = "temporal")]
    pub(crate) fn id(&self) -> u32 {
        self.process.id().expect("a live process")
    }

    /// The next line of stdout. A server's first line is its URL.
    pub(crate) async fn line(&mut self) -> String {
        let line = timeout(PATIENCE, self.stdout.next_line()).await.expect("a line in time");
        line.expect("a readable pipe").expect("a line before the end")
    }

    /// Waits for that many lines of stdout, or for its end.
    pub(crate) async fn skip_lines(&mut self, count: usize) {
        for _ in 0..count {
            let line = timeout(PATIENCE, self.stdout.next_line()).await.expect("a line in time");
            line.expect("a readable pipe");
        }
    }

    /// Sends `signal` and returns the exit code, if the process chose one.
    pub(crate) async fn stop(mut self, signal: Signal) -> Option<i32> {
        let id = self.process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        kill_process(id.expect("a live process"), signal).expect("a signal");
        tokio::spawn(async move { while let Ok(Some(_)) = self.stdout.next_line().await {} });
        timeout(PATIENCE, self.process.wait()).await.expect("an end").expect("a status").code()
    }
}
