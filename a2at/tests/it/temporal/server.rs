//! Temporal's development server, on loopback and in memory.

use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// Dropping it kills it.
pub(crate) struct DevServer {
    pub(crate) address: String,
    _process: Child,
}

impl DevServer {
    pub(crate) async fn start() -> Self {
        // The server cannot pick its own port, and ends if another process takes ours first.
        for _ in 0..5 {
            let attempt = tokio::time::timeout(Duration::from_secs(120), Self::on_a_free_port());
            if let Some(server) = attempt.await.expect("a server in time") {
                return server;
            }
        }
        panic!("`temporal server start-dev` keeps ending before it listens");
    }

    async fn on_a_free_port() -> Option<Self> {
        let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a port");
        let mut process = Command::new("temporal")
            .args(["server", "start-dev", "--headless", "--ip", "127.0.0.1"])
            .args(["--log-level", "never", "--port", &free.port().to_string()])
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .expect("`temporal` on the PATH");
        let address = free.to_string();
        let mut lines = BufReader::new(process.stdout.take().expect("a pipe")).lines();
        while !lines.next_line().await.ok()??.ends_with(&free.port().to_string()) {}
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Some(Self { address, _process: process })
    }
}
