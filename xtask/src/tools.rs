//! The programs that chores run.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use xshell::{Shell, cmd};

/// The root of the workspace.
pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// A shell in the root of the workspace.
pub(crate) fn shell() -> anyhow::Result<Shell> {
    let shell = Shell::new()?;
    shell.change_dir(root());
    Ok(shell)
}

/// Builds the `a2at` binary and returns its path.
pub(crate) fn a2at() -> anyhow::Result<PathBuf> {
    let shell = shell()?;
    cmd!(shell, "cargo build --quiet --bin a2at").quiet().run()?;
    Ok(std::env::current_exe()?.with_file_name("a2at"))
}

/// The interpreter of an environment with the packages of `interop/requirements/{name}.txt`.
pub(crate) fn python(name: &str) -> anyhow::Result<PathBuf> {
    let shell = shell()?;
    let requirements = root().join(format!("interop/requirements/{name}.txt"));
    let wanted = shell.read_file(&requirements)?;
    let environment = root().join("target/python").join(name);
    let (python, installed) = (environment.join("bin/python"), environment.join("installed.txt"));
    if shell.read_file(&installed).ok().as_ref() != Some(&wanted) {
        cmd!(shell, "python3 -m venv --clear {environment}").run()?;
        cmd!(shell, "{python} -m pip install --quiet --no-compile -r {requirements}").run()?;
        shell.write_file(installed, wanted)?;
    }
    Ok(python)
}

/// A server in another process, which ends when this is dropped.
#[derive(Debug)]
pub(crate) struct Peer {
    /// The first line that it printed, which says where it listens.
    pub(crate) address: String,
    process: Child,
}

impl Peer {
    pub(crate) async fn start(command: &mut Command) -> anyhow::Result<Self> {
        let mut process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("no stdout")?).lines();
        let address = tokio::time::timeout(Duration::from_secs(120), lines.next_line())
            .await
            .with_context(|| format!("{:?} did not start", command.as_std()))??
            .with_context(|| format!("{:?} ended before it listened", command.as_std()))?;
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Ok(Self { address, process })
    }

    /// The id of its process.
    pub(crate) fn id(&self) -> Option<u32> {
        self.process.id()
    }
}
