//! `a2at worker`.

use a2a_files::Problems;
use anyhow::Context;

use crate::exit::{Exit, Outcome};
use crate::options::connect::ConnectOptions;
use crate::options::host::HostOptions;
use crate::signals::Signals;
use crate::temporal::TemporalOptions;
use crate::terminal::note;

#[derive(Debug, clap::Args)]
#[command(mut_arg("temporal", |arg| arg.required(true)))]
pub(crate) struct Args {
    #[command(flatten)]
    temporal: TemporalOptions,
    #[command(flatten)]
    host: HostOptions,
    #[command(flatten)]
    connect: ConnectOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let mut problems = Problems::new();
    let setup = args.host.setup(&args.connect, &mut problems).await?;
    let started = setup.for_any_workflow(problems)?.start(None).await?;
    let remote = args.temporal.connect().await?.context("--temporal is missing")?;

    let mut signals = Signals::catch()?;
    let host = &started.host;
    note!("Taking runs. Agents: {}", host.client.cards().count());
    let worker = remote.temporal.worker(host.control.clone(), &host.client);
    worker
        .run_until(async {
            signals.next().await;
            note!("Stopping. The runs go on with other workers.");
        })
        .await?;
    Ok(Exit::Success)
}
