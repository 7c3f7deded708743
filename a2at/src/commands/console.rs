//! `a2at console`.

use axum::response::Redirect;
use axum::routing::get;
use tokio_util::sync::CancellationToken;
use workflow_host::LiveRuns;
use workflow_host::console::Console;

use crate::exit::{Exit, Failure, Outcome};
use crate::options::listen::ListenOptions;
use crate::options::state::StateOptions;
use crate::signals::{Signals, Stop};
use crate::terminal::say;
use crate::web::{self, StoredAgents, StoredHosts};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    state: StateOptions,
    /// Let whoever is admitted see and steer the runs of every caller, and not only their own
    #[arg(long)]
    all_callers: bool,
    #[command(flatten)]
    listen: ListenOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let runs = args.state.existing_runs()?;
    let listening = args.listen.bind("127.0.0.1:8091").await.map_err(Failure::bad_input)?;
    let live = LiveRuns::new(runs.clone(), StoredHosts::new(args.state, runs));
    let stopping = CancellationToken::new();
    let mut console = Console::new(live.clone(), StoredAgents).stop_on(stopping.clone());
    if args.all_callers {
        console = console.all_callers();
    }
    let router = web::router(console, &listening).map_err(Failure::bad_input)?;

    let mut signals = Signals::catch()?;
    let serving = listening.listener.spawn(router.route("/", get(Redirect::temporary("console/"))));
    say!("{}/console/", serving.url())?;

    let stop = signals.next().await;
    stopping.cancel();
    live.shutdown().await;
    serving.shutdown().await;
    Ok(if stop == Stop::Interrupt { Exit::Interrupted } else { Exit::Success })
}
