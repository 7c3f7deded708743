//! A `redis-server` of a run's own, whose data survives being killed.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

pub(super) struct Redis {
    process: Mutex<Child>,
    folder: TempDir,
}

impl Redis {
    pub(super) async fn start() -> io::Result<Self> {
        let folder = TempDir::new()?;
        Ok(Self { process: Mutex::new(launch(folder.path()).await?), folder })
    }

    /// The way to it that has no proxy.
    pub(super) fn url(&self) -> String {
        format!("redis+unix://{}", self.folder.path().join(SOCKET).display())
    }

    pub(super) async fn connect(&self) -> io::Result<UnixStream> {
        UnixStream::connect(self.folder.path().join(SOCKET)).await
    }

    pub(super) async fn restart(&self) -> io::Result<()> {
        let mut process = self.process.lock().await;
        process.kill().await?;
        *process = launch(self.folder.path()).await?;
        Ok(())
    }

    /// Runs a command, given as one would type it.
    pub(super) async fn order(&self, command: &str) -> anyhow::Result<()> {
        let reply = ask(self.folder.path(), command).await?;
        anyhow::ensure!(reply != b'-', "Redis refused {command}");
        Ok(())
    }
}

async fn launch(folder: &Path) -> io::Result<Child> {
    let mut command = Command::new("redis-server");
    command.args(["--port", "0", "--save", "", "--appendonly", "yes", "--appendfsync", "no"]);
    command.arg("--unixsocket").arg(folder.join(SOCKET)).current_dir(folder);
    let mut process = command.stdout(Stdio::null()).kill_on_drop(true).spawn()?;
    while !matches!(ask(folder, "DBSIZE").await, Ok(b':')) {
        if let Some(status) = process.try_wait()? {
            return Err(io::Error::other(format!("redis-server ended with {status}")));
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(process)
}

/// The first byte of the reply, which tells its type.
async fn ask(folder: &Path, command: &str) -> io::Result<u8> {
    let mut socket = UnixStream::connect(folder.join(SOCKET)).await?;
    socket.write_all(format!("{command}\r\n").as_bytes()).await?;
    socket.read_u8().await
}

const SOCKET: &str = "socket";
