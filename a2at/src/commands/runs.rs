//! `a2at runs`.

use console::{Alignment, measure_text_width, pad_str};
use workflow_engine::journal::{RunFilter, RunStatus, RunSummary};

use crate::exit::{Exit, Failure, Outcome};
use crate::options::state::StateOptions;
use crate::terminal::{duration, note, one_line, say, say_json, shell_word};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Only runs that are running, interrupted, parked, succeeded, failed or cancelled.
    #[arg(long)]
    status: Option<RunStatus>,
    /// Only runs of the workflow with this name.
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// How many to list, newest first.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1000))]
    limit: u32,
    /// Only runs older than this one.
    #[arg(long, value_name = "RUN")]
    before: Option<String>,
    #[command(flatten)]
    state: StateOptions,
    /// Prints one JSON line for each run.
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let filter = RunFilter {
        status: args.status,
        workflow: args.workflow.map(Into::into),
        before: args.before.map(Into::into),
        limit: Some(args.limit),
        ..RunFilter::default()
    };
    let runs = args.state.existing_runs()?.list(&filter).await.map_err(Failure::bad_input)?;
    if args.json {
        runs.iter().try_for_each(say_json)?;
    } else {
        table(&runs)?;
    }
    if let Some(last) = runs.get(args.limit as usize - 1) {
        note!("For older runs, add --before {}", shell_word(&last.id));
    }
    Ok(Exit::Success)
}

fn table(runs: &[RunSummary]) -> std::io::Result<()> {
    let mut rows =
        vec![["RUN", "STATUS", "STARTED", "TOOK", "QUESTIONS", "WORKFLOW"].map(String::from)];
    rows.extend(runs.iter().map(|run| {
        [
            one_line(&run.id).into_owned(),
            run.status.to_string(),
            run.started_at.to_string(),
            duration(crate::report::between(run.started_at, run.updated_at)),
            run.open_questions.to_string(),
            one_line(&run.workflow).into_owned(),
        ]
    }));
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
    let widths: [usize; 6] = std::array::from_fn(|column| width(column).unwrap_or_default());
    rows.iter().try_for_each(|row| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        say!("{}", Vec::from_iter(cells).join("  ").trim_end())
    })
}
