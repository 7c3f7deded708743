//! `a2at serve`.

mod agents;
mod settings;
mod workflow;

use a2a_service::{BuildError, Service};
use anyhow::Context;
use tokio_util::sync::CancellationToken;
use workflow_engine::Runs;
use workflow_host::LiveRuns;
use workflow_host::console::Console;

use self::agents::ServiceAgents;
use self::settings::Settings;
use self::workflow::WorkflowOptions;
use crate::exit::{Exit, Failure, Outcome};
use crate::options::connect::ConnectOptions;
use crate::options::listen::ListenOptions;
use crate::options::state::StateOptions;
use crate::signals::{Signals, Stop};
use crate::terminal::{note, one_line, say};
use crate::web::{self, StoredHosts};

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
    let mut listening = args.listen.bind(address).await.map_err(Failure::bad_input)?;
    if let Some(url) = &listening.public_url {
        config.public_url = Some(url.parse().context("--public-url").map_err(Failure::bad_input)?);
    }
    listening.public_url = config.public_url.as_ref().map(|url| url.as_str().to_owned());
    let remotes = config.remotes.clone();
    let http = args.connect.http().map_err(Failure::bad_input)?;
    let connector = args.connect.connector().map_err(Failure::bad_input)?;
    let workflow = args.workflow.start(&config, &args.state, &args.connect).await?;
    let mut builder = Service::builder(config)
        .http(http.clone())
        .read_all_cards(args.connect.has_credentials())
        .connector(connector);
    if let Some(authenticator) = listening.authenticator.clone() {
        builder = builder.authenticator(authenticator);
    }
    if let Some(workflow) = &workflow {
        builder = builder
            .store(workflow.store.clone())
            .a2a_agent(workflow.agent.card(), workflow.agent.clone());
    }
    let service = builder.build().await.map_err(|error| match error {
        BuildError::Store(_) => error.into(),
        _ => Failure::bad_input(error),
    })?;
    if let Some(workflow) = &workflow {
        workflow.agent.resume_interrupted().await?;
    }

    let client = workflow.as_ref().map(|workflow| workflow.started.host.client.clone());
    let agents = ServiceAgents { service: service.clone(), remotes, http, client };
    let console = match &workflow {
        Some(served) => Console::new(served.live.clone(), agents).workflow(served.agent.clone()),
        // The runs in --state are not this service's to show.
        None => {
            let none = Runs::in_memory()?;
            Console::new(LiveRuns::new(none.clone(), StoredHosts::new(args.state, none)), agents)
        }
    };
    let stopping = CancellationToken::new();
    let console = web::router(console.stop_on(stopping.clone()), &listening)?;

    let mut signals = Signals::catch()?;
    let serving = listening.listener.spawn(service.router().merge(console));
    say!("{}", serving.url())?;
    note!("{} is at {}/a2a/", one_line(&service.card().name), serving.url());
    note!("The console is at {}/console/", serving.url());

    let stop = signals.next().await;
    note!("Letting running turns finish. A second signal stops at once.");
    let drain = async {
        service.drain().await;
        if let Some(workflow) = &workflow {
            workflow.live.shutdown().await;
        }
        stopping.cancel();
        serving.shutdown().await;
    };
    tokio::select! {
        () = drain => Ok(if stop == Stop::Interrupt { Exit::Interrupted } else { Exit::Success }),
        _ = signals.next() => Ok(Exit::Interrupted),
    }
}
