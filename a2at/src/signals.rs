//! Requests to stop.

use std::io;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// Ctrl-C: a person wants the work cancelled.
    Interrupt,
    /// SIGTERM: the process must end, and the work may go on elsewhere.
    Terminate,
}

/// Catches the signals from the moment it is made, so make it before announcing readiness.
#[derive(Debug)]
pub(crate) struct Signals {
    #[cfg(unix)]
    streams: (tokio::signal::unix::Signal, tokio::signal::unix::Signal),
    #[cfg(windows)]
    streams: (tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlClose),
}

impl Signals {
    #[cfg(unix)]
    pub(crate) fn catch() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { streams: (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?) })
    }

    #[cfg(windows)]
    pub(crate) fn catch() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_c, ctrl_close};
        Ok(Self { streams: (ctrl_c()?, ctrl_close()?) })
    }

    pub(crate) async fn next(&mut self) -> Stop {
        let (interrupt, terminate) = &mut self.streams;
        tokio::select! {
            _ = interrupt.recv() => Stop::Interrupt,
            _ = terminate.recv() => Stop::Terminate,
        }
    }
}
