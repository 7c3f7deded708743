//! A `redis-server` of a run's own, whose data survives being killed.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio_util::either::Either;

use super::proxy::Upstream;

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
}

#[async_trait]
impl Upstream for Redis {
    async fn connect(&self) -> io::Result<Either<TcpStream, UnixStream>> {
        UnixStream::connect(self.folder.path().join(SOCKET)).await.map(Either::Right)
    }

    async fn restart(&self) -> io::Result<()> {
        let mut process = self.process.lock().await;
        process.kill().await?;
        *process = launch(self.folder.path()).await?;
        Ok(())
    }
}

async fn launch(folder: &Path) -> io::Result<Child> {
    let mut command = Command::new("redis-server");
    command.args(["--port", "0", "--save", "", "--appendonly", "yes", "--appendfsync", "no"]);
    command.arg("--unixsocket").arg(folder.join(SOCKET)).current_dir(folder);
    let mut process = command.stdout(Stdio::null()).kill_on_drop(true).spawn()?;
    while !answers(folder).await.unwrap_or(false) {
        if let Some(status) = process.try_wait()? {
            return Err(io::Error::other(format!("redis-server ended with {status}")));
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(process)
}

async fn answers(folder: &Path) -> io::Result<bool> {
    let mut socket = UnixStream::connect(folder.join(SOCKET)).await?;
    socket.write_all(b"DBSIZE\r\n").await?;
    Ok(socket.read_u8().await? == b':')
}

const SOCKET: &str = "socket";
