//! `a2at serve`.

mod settings;
mod workflow;

use a2a_service::{BuildError, Service};
use anyhow::Context;

use self::settings::Settings;
use self::workflow::WorkflowOptions;
use crate::exit::{Exit, Failure, Outcome};
use crate::options::connect::ConnectOptions;
use crate::options::listen::ListenOptions;
use crate::options::state::StateOptions;
use crate::signals::{Signals, Stop};
use crate::terminal::{note, one_line, say};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    state: StateOptions,
    #[command(flatten)]
    workflow: WorkflowOptions,
    #[command(flatten)]
    listen: ListenOptions,
    #[command(flatten)]
    connect: ConnectOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let mut config = args.settings.read(&args.state.state).map_err(Failure::bad_input)?;
    let address = config.listen.as_deref().unwrap_or("127.0.0.1:8090");
    let listening = args.listen.bind(address).await.map_err(Failure::bad_input)?;
    if let Some(url) = &listening.public_url {
        config.public_url = Some(url.parse().context("--public-url").map_err(Failure::bad_input)?);
    }
    let mut builder = Service::builder(config)
        .http(args.connect.http().map_err(Failure::bad_input)?)
        .connector(args.connect.connector().map_err(Failure::bad_input)?);
    if let Some(authenticator) = listening.authenticator {
        builder = builder.authenticator(authenticator);
    }
    let workflow = args.workflow.start(&args.state, &args.connect).await?;
    if let Some(workflow) = &workflow {
        builder = builder.a2a_agent(workflow.agent.card(), workflow.agent.clone());
    }
    let service = builder.build().await.map_err(|error| match error {
        BuildError::Store(_) => error.into(),
        _ => Failure::bad_input(error),
    })?;
    if let Some(workflow) = &workflow {
        workflow.agent.resume_interrupted().await?;
    }

    let mut signals = Signals::catch()?;
    let serving = listening.listener.spawn(service.router());
    say!("{}", serving.url())?;
    note!("{} is at {}/a2a/", one_line(&service.card().name), serving.url());

    let stop = signals.next().await;
    note!("Letting running turns finish. A second signal stops at once.");
    let drain = async {
        service.drain().await;
        if let Some(workflow) = &workflow {
            workflow.live.shutdown().await;
        }
        serving.shutdown().await;
    };
    tokio::select! {
        () = drain => Ok(if stop == Stop::Interrupt { Exit::Interrupted } else { Exit::Success }),
        _ = signals.next() => Ok(Exit::Interrupted),
    }
}
