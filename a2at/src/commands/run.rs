//! `a2at run`.

use a2a_files::Document;
use a2a_spec::Json;
use anyhow::Context;
use workflow_engine::ExecutePsop;
use workflow_engine::journal::JournalError;

use crate::exit::{Failure, Outcome};
use crate::live::{Attendant, LiveOptions};
use crate::options::connect::ConnectOptions;
use crate::options::host::HostOptions;
use crate::options::state::StateOptions;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A PSOP file in JSON or YAML or, with --center, a PSOP's id.
    workflow: String,
    /// The orchestration center that holds the workflow.
    #[arg(long, value_name = "URL")]
    center: Option<String>,
    /// What this run is for. Every task and decision sees it.
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    intent: String,
    /// The language of message content.
    #[arg(long, default_value = "zh")]
    lang: String,
    /// Names the run. An id that is already stored is refused [default: a new UUID].
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run_id: Option<String>,
    #[command(flatten)]
    state: StateOptions,
    /// Stores nothing. The run cannot park or resume, and ending the process cancels it.
    #[arg(long)]
    no_journal: bool,
    #[command(flatten)]
    live: LiveOptions,
    #[command(flatten)]
    host: HostOptions,
    #[command(flatten)]
    connect: ConnectOptions,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    temporal: crate::temporal::TemporalOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let document = match &args.center {
        Some(center) => {
            let psop = args.load_from(center).await.map_err(Failure::bad_input)?;
            Document::parse(&args.workflow, psop.get())
        }
        None => Document::read(&args.workflow),
    };
    let id = args.run_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    #[cfg(feature = "temporal")]
    if let Some(remote) = args.temporal.connect().await? {
        return on_temporal(args, &id, document, &remote).await;
    }
    let (workflow, setup) = args.host.prepare(document, &args.connect).await?;
    let runs = (!args.no_journal).then(|| args.state.runs()).transpose()?;
    // Checked before the mock agents start, since they would take over that run's tasks.
    if let Some(runs) = &runs
        && runs.summary(&id).await.is_ok()
    {
        return Err(Failure::bad_input(JournalError::Exists(id.into())));
    }
    let mock_state = runs.is_some().then(|| args.state.mock_state(&id));
    let started = setup.start(mock_state.as_deref()).await?;

    let host = &started.host;
    let mut run = ExecutePsop::new(workflow, host.control.clone(), &host.client)
        .run_id(&id)
        .intent(args.intent)
        .language(args.lang);
    if let Some(runs) = &runs {
        run = run.journal(runs).setup(host.setup.clone());
    }
    let journal = runs.as_ref().map(|runs| (runs, &args.state));
    let attendant = Attendant { id: &id, started: &started, journal, options: args.live };
    attendant.attend(run, Vec::new()).await
}

#[cfg(feature = "temporal")]
async fn on_temporal(
    args: Args,
    id: &str,
    document: Result<Document, a2a_files::Problems>,
    remote: &crate::temporal::Remote,
) -> Outcome {
    if args.no_journal || !args.host.decisions.is_empty() {
        return Err(Failure::bad_input(anyhow::anyhow!(
            "a run on Temporal is kept there and its workers decide for it: leave out \
             --no-journal, and give --policy and --callbacks to `a2at worker`"
        )));
    }
    let mut problems = a2a_files::Problems::new();
    let mut setup = args.host.setup(&args.connect, &mut problems).await?;
    let workflow = setup.workflow(document, !args.host.agents.is_empty(), problems)?;
    let mut run = workflow_temporal::NewRun::new(id, workflow);
    (run.intent, run.language) = (args.intent.into(), Some(args.lang.into()));
    run.task_timeout = setup.task_timeout;
    run.max_negotiation_exchanges = setup.max_negotiation_exchanges;
    remote.follower(id, args.live)?.start(run).await
}

impl Args {
    async fn load_from(&self, center: &str) -> anyhow::Result<Json> {
        self.connect.center(center)?.load(&self.workflow).await.context("cannot load the workflow")
    }
}
