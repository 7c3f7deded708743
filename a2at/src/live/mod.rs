//! Attends a run in this process: its progress, its questions, signals, and how it ends.

mod progress;
mod prompt;
mod questions;

use std::io::IsTerminal;

use futures_util::StreamExt;
use workflow_engine::journal::Runs;
use workflow_engine::{ExecutePsop, ExecutionResult, Outcome as RunOutcome, Question};

pub(crate) use self::progress::Progress;
pub(crate) use self::questions::Questions;
use crate::exit::{Exit, Failure, Outcome};
use crate::host::Started;
use crate::options::state::StateOptions;
use crate::report;
use crate::signals::{Signals, Stop};
use crate::terminal::{note, shell_word};

/// How a command shows a run.
#[derive(Clone, Copy, Debug, clap::Args)]
pub(crate) struct LiveOptions {
    /// Prints one `{"type", "data", "timestamp"}` line for each event, as it happens.
    #[arg(long)]
    pub(crate) json: bool,
    /// Asks nothing at the terminal: a question parks the run.
    #[arg(long)]
    no_input: bool,
}

impl LiveOptions {
    pub(crate) fn asks(self) -> bool {
        !self.no_input && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }
}

pub(crate) struct Attendant<'a> {
    pub(crate) id: &'a str,
    pub(crate) started: &'a Started,
    pub(crate) journal: Option<(&'a Runs, &'a StateOptions)>,
    pub(crate) options: LiveOptions,
}

impl Attendant<'_> {
    /// Sees `run` to its end or until it parks. `open` are the questions that it already has.
    pub(crate) async fn attend(&self, run: ExecutePsop, open: Vec<Question>) -> Outcome {
        let mut signals = Signals::catch()?;
        let questions = Questions::new(self.options.asks(), open);
        let mut ending = self.follow(run, questions, &mut signals).await?;
        if let (RunOutcome::Detached, None, Some((runs, _))) = (&ending.0, ending.1, self.journal) {
            // The person will answer later. The other branches go on without them.
            let unattended = Questions::new(false, Vec::new());
            ending = self.follow(self.resumed(runs), unattended, &mut signals).await?;
        }
        self.conclude(ending.0, ending.1)
    }

    pub(crate) fn resumed(&self, runs: &Runs) -> ExecutePsop {
        let host = &self.started.host;
        ExecutePsop::resume(runs, self.id, host.control.clone(), &host.client)
            .setup(host.setup.clone())
    }

    async fn follow(
        &self,
        run: ExecutePsop,
        mut questions: Questions,
        signals: &mut Signals,
    ) -> Result<(RunOutcome, Option<Stop>), Failure> {
        let run = if questions.are_attended() { run.wait_for_answers() } else { run };
        let stream = run.stream().await.map_err(Failure::bad_input)?;
        let handle = stream.handle();
        let mut batches = stream.ready_chunks(1024);
        let mut progress = Progress::new(self.options.json);
        let mut stop = None;
        loop {
            progress.pause(questions.ask_next(self.journal.is_some()));
            tokio::select! {
                biased;
                signal = signals.next() => {
                    if stop.replace(signal).is_some() {
                        note!("Leaving at once. Remote tasks may still be running.");
                        return Ok((RunOutcome::Detached, stop));
                    }
                    questions.give_up();
                    match (signal, self.journal) {
                        (Stop::Terminate, Some(_)) => handle.detach(),
                        _ => handle.cancel(),
                    }
                }
                batch = batches.next() => {
                    let Some(events) = batch else { break };
                    events.iter().for_each(|event| questions.observe(event));
                    progress.show(&events);
                }
                Some((question, answer)) = questions.answered() => match answer {
                    Some(answer) => {
                        if let Err(refusal) = handle.answer(question.id, answer).await {
                            questions.repeat(question, refusal);
                        }
                    }
                    None => {
                        questions.give_up();
                        if self.journal.is_some() { handle.detach() } else { handle.cancel() }
                    }
                },
            }
        }
        drop(progress);
        match batches.into_inner().outcome().await {
            Ok(outcome) => Ok((outcome, stop)),
            Err(error) => {
                self.conclude(RunOutcome::Detached, stop)?;
                Err(error.into())
            }
        }
    }

    fn conclude(&self, outcome: RunOutcome, stop: Option<Stop>) -> Outcome {
        let state = self.journal.map(|(_, state)| state);
        let run = shell_word(self.id) + &state.map(StateOptions::as_option).unwrap_or_default();
        match outcome {
            RunOutcome::Finished(result) => {
                if !self.options.json {
                    report::result(self.id, &result)?;
                }
                if !result.success && !result.cancelled && state.is_some() && !self.options.json {
                    note!("For the details:  a2at show {run}");
                    note!("To try again:     a2at resume {run} --retry-failed");
                }
                self.started.forget_mock_tasks()?;
                Ok(exit_of(&result, stop))
            }
            RunOutcome::Parked(questions) => Ok(parked(&run, &questions)),
            RunOutcome::Detached => {
                if state.is_some() {
                    note!("The run is stored. To go on:  a2at resume {run}");
                }
                Ok(Exit::Interrupted)
            }
        }
    }
}

/// Says how to answer each question. `run` is how a later command names the run.
pub(crate) fn parked(run: &str, questions: &[Question]) -> Exit {
    note!("The run is parked until a person answers.");
    for question in questions {
        let (id, options) = (question.id, report::answer_options(question));
        note!("{}", report::question(question));
        note!("  a2at answer {run} --question {id} {options}");
    }
    Exit::Parked
}

pub(crate) fn exit_of(result: &ExecutionResult, stop: Option<Stop>) -> Exit {
    match stop {
        _ if result.success => Exit::Success,
        Some(_) if result.cancelled => Exit::Interrupted,
        _ => Exit::Failed,
    }
}
