//! The `a2at` command: argument parsing, wiring and presentation.
//!
//! ```sh
//! a2at init
//! a2at run workflow.yaml --mock agents.yaml --policy policy.yaml
//! ```

mod commands;
mod exit;
mod host;
mod live;
mod options;
mod report;
mod signals;
#[cfg(feature = "temporal")]
mod temporal;
mod terminal;
mod web;

use std::process::ExitCode;

use clap::Parser;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs workflows against A2A agents, serves agents, and talks to them.
#[derive(Debug, Parser)]
#[command(name = "a2at", version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    log: options::connect::LogOptions,
}

fn main() -> ExitCode {
    let Cli { command, log } = Cli::parse();
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into());
    tracing_subscriber::fmt()
        .with_env_filter(log.widen(filter.from_env_lossy()))
        .with_writer(std::io::stderr)
        .with_ansi(console::colors_enabled_stderr())
        .init();
    #[cfg(unix)]
    raise_descriptor_limit();
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        // A prompt that still waits for a key must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(exit::Failure::report).into()
}

/// Most systems start a process with room for 1,024 connections, and let it ask for more.
#[cfg(unix)]
fn raise_descriptor_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // macOS says that there is no maximum, and refuses to go past this.
    let wanted = maximum.unwrap_or(10_240);
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::debug!(%error, "the limit on file descriptors stays as it is");
    }
}
