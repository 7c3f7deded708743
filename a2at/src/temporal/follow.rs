//! Follows a run that workers are doing: its progress, its questions, signals, and how it ends.

use workflow_engine::{Answer, Outcome as RunOutcome};
use workflow_temporal::{Error, NewRun, TemporalRun};

use super::{Remote, failure};
use crate::exit::{Exit, Failure, Outcome};
use crate::live::{self, LiveOptions, Progress, Questions};
use crate::report;
use crate::signals::{Signals, Stop};
use crate::terminal::{note, one_line, shell_word};

pub(crate) struct Follower<'a> {
    remote: &'a Remote,
    id: &'a str,
    options: LiveOptions,
    signals: Signals,
    stop: Option<Stop>,
    is_cancelling: bool,
}

impl<'a> Follower<'a> {
    pub(super) fn new(
        remote: &'a Remote,
        id: &'a str,
        options: LiveOptions,
    ) -> Result<Self, Failure> {
        let signals = Signals::catch()?;
        Ok(Self { remote, id, options, signals, stop: None, is_cancelling: false })
    }

    pub(crate) async fn start(mut self, run: NewRun) -> Outcome {
        self.remote.temporal.start(run).await.map_err(failure)?;
        let Some(run) = self.first_reading().await? else { return Ok(self.leave()) };
        let questions = Questions::new(self.options.asks(), Vec::new());
        self.follow(run, 0, questions).await
    }

    /// Without an answer, the open questions are asked at the terminal.
    pub(crate) async fn answer(
        self,
        mut run: TemporalRun,
        answer: Option<(u32, Answer)>,
    ) -> Outcome {
        let seen = last_event(&run);
        let questions = Questions::new(
            self.options.asks(),
            Vec::from_iter(
                run.questions()
                    .into_iter()
                    .filter(|open| answer.as_ref().is_none_or(|it| it.0 != open.id)),
            ),
        );
        if let Some((question, answer)) = answer {
            run.answer(question, answer).await.map_err(failure)?;
        }
        self.follow(run, seen, questions).await
    }

    pub(crate) async fn cancel(mut self) -> Outcome {
        if !self.ask_to_cancel().await.map_err(failure)? {
            return Ok(self.leave());
        }
        let Some(run) = self.first_reading().await? else { return Ok(self.leave()) };
        let seen = last_event(&run);
        self.follow(run, seen, Questions::new(false, Vec::new())).await
    }

    /// `None` if the person stops waiting for a worker.
    async fn first_reading(&mut self) -> Result<Option<TemporalRun>, Failure> {
        let mut patience = Patience::default();
        loop {
            tokio::select! {
                signal = self.signals.next() => if !self.stays_after(signal).await? {
                    return Ok(None);
                },
                read = self.remote.temporal.read(self.id) => match patience.outlast(read).await? {
                    Some(run) => return Ok(Some(run)),
                    None => continue,
                },
            }
        }
    }

    async fn follow(
        mut self,
        mut run: TemporalRun,
        mut seen: u64,
        mut questions: Questions,
    ) -> Outcome {
        let (mut progress, mut patience) = (Progress::new(self.options.json), Patience::default());
        let outcome = loop {
            run.events_after(seen).iter().for_each(|event| questions.observe(event));
            progress.show(run.events_after(seen));
            seen = last_event(&run);
            match run.reached() {
                Some(RunOutcome::Parked(_)) if self.is_cancelling || questions.are_attended() => {}
                Some(outcome) => break outcome,
                None => {}
            }
            progress.pause(questions.ask_next(true));
            tokio::select! {
                biased;
                signal = self.signals.next() => {
                    questions.give_up();
                    if !self.stays_after(signal).await? {
                        break RunOutcome::Detached;
                    }
                }
                Some((question, answer)) = questions.answered() => match answer {
                    Some(answer) => match run.answer(question.id, answer).await {
                        Err(error) if error.is_passing() || matches!(error, Error::Refused(_)) => {
                            questions.repeat(question, error);
                        }
                        answered => answered?,
                    },
                    None => questions.give_up(),
                },
                changed = run.changed() => drop(patience.outlast(changed).await?),
            }
        };
        drop(progress);
        self.conclude(outcome)
    }

    /// Ctrl-C cancels the run and waits for that. SIGTERM, or any second signal, only leaves.
    async fn stays_after(&mut self, signal: Stop) -> Result<bool, Failure> {
        self.stop = Some(signal);
        if signal != Stop::Interrupt || self.is_cancelling {
            return Ok(false);
        }
        match self.ask_to_cancel().await {
            // A run that has just finished is shown as it ended.
            Err(Error::Refused(_)) => Ok(true),
            asked => Ok(asked?),
        }
    }

    /// Waits out an outage of the service. False if a signal ends that wait.
    async fn ask_to_cancel(&mut self) -> Result<bool, Error> {
        self.is_cancelling = true;
        let mut patience = Patience::default();
        loop {
            let error = match self.remote.temporal.cancel(self.id).await {
                Err(error) if error.is_passing() => error,
                // An earlier try may have ended the run.
                Err(Error::Refused(_)) if patience.has_told => return Ok(true),
                asked => return asked.map(|()| true),
            };
            tokio::select! {
                _ = self.signals.next() => break,
                () = patience.pause(error) => {}
            }
        }
        self.is_cancelling = false;
        note!("Temporal has not confirmed the cancel. To ask again:  a2at cancel {}", self.name());
        Ok(false)
    }

    fn conclude(&self, outcome: RunOutcome) -> Outcome {
        Ok(match outcome {
            RunOutcome::Finished(result) => {
                if !self.options.json {
                    report::result(self.id, &result)?;
                    if !result.success && !result.cancelled {
                        note!("For the details:  a2at show {}", self.name());
                    }
                }
                match self.stop {
                    // To `a2at cancel` a cancelled run is the success.
                    None if self.is_cancelling && result.cancelled => Exit::Success,
                    stop => live::exit_of(&result, stop),
                }
            }
            RunOutcome::Parked(questions) => live::parked(&self.name(), &questions),
            RunOutcome::Detached => self.leave(),
        })
    }

    fn leave(&self) -> Exit {
        let fate = if self.is_cancelling { "cancel the run" } else { "go on with the run" };
        note!("The workers will {fate}. To see it:  a2at show {}", self.name());
        Exit::Interrupted
    }

    /// How a later command names the run.
    fn name(&self) -> String {
        shell_word(self.id) + &self.remote.as_options
    }
}

/// Waits out a lack of workers or an outage of the service, and says so once.
#[derive(Default)]
struct Patience {
    has_told: bool,
}

impl Patience {
    async fn outlast<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, Failure> {
        match result {
            Ok(value) => {
                self.has_told = false;
                Ok(Some(value))
            }
            Err(error) if error.is_passing() => {
                self.pause(error).await;
                Ok(None)
            }
            Err(error) => Err(failure(error)),
        }
    }

    async fn pause(&mut self, error: Error) {
        let had_told = std::mem::replace(&mut self.has_told, true);
        match error {
            _ if had_told => {}
            Error::NoWorker => note!("Waiting for a worker. `a2at worker` starts one."),
            error => note!("{}. Waiting for it.", one_line(&error.to_string())),
        }
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    }
}

fn last_event(run: &TemporalRun) -> u64 {
    run.events_after(0).last().map_or(0, |event| event.seq)
}
