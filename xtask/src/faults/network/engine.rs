//! A workflow whose agent is behind the proxy.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::ContextId;
use a2a_t_core::Extension;
use anyhow::{bail, ensure};
use fastrand::Rng;
use parking_lot::Mutex;
use tokio::time::sleep;
use workflow_engine::psop::{CheckedWorkflow, Step, Subtask, Workflow};
use workflow_engine::{
    CallbackError, Callbacks, ControlPoint, EngineClient, Event, EventKind, ExecutePsop,
    ExecutionResult, Failure, MessageContent, NegotiationReply, Outcome, Question, Retry, Runs,
    Subject, TaskOptions, TaskStatus,
};

use super::process::Process;
use super::remote::{AGENT, Job, Remote};
use super::{Diary, PATIENCE, SHORT_DEADLINE};

pub(super) async fn run(mut rng: Rng, diary: &Diary) -> anyhow::Result<()> {
    let remote = Remote::start(&mut rng, 3, diary).await?;
    let (first, races) = (Vec::from_iter((0..rng.usize(1..=2)).map(|_| job(&mut rng))), rng.bool());
    let may_time_out = remote.silences || first.contains(&Job::Lingers);
    let connect = || client(&remote, if may_time_out { SHORT_DEADLINE } else { PATIENCE });
    let client = connect()?;
    let (retries, moment) = (rng.bool(), Duration::from_millis(rng.u64(..150)));
    let mishap =
        rng.choice([Mishap::Cancel, Mishap::Resume, Mishap::Crash]).filter(|_| rng.u8(..3) == 0);
    diary.tell(format_args!("{first:?} races {races}, retries {retries}, {mishap:?}"));

    let reported = Arc::new(Mutex::new(Vec::new()));
    let observer = || {
        let (reported, diary) = (Arc::clone(&reported), diary.clone());
        move |event: &Event| {
            diary.tell(event.name());
            reported.lock().extend(reported_in(event));
        }
    };
    let execution = ExecutePsop::new(workflow(&first, races)?, control(retries), &client);
    let execution = execution.on_event(observer());
    let outcome = match mishap {
        None => execution.run().await?,
        Some(Mishap::Cancel) => {
            let run = execution.start().await?;
            sleep(moment).await;
            run.handle().cancel();
            run.await?
        }
        Some(Mishap::Resume) => {
            let runs = Runs::in_memory()?;
            let run = execution.journal(&runs).run_id("run").start().await?;
            sleep(moment).await;
            run.handle().detach();
            match run.await? {
                Outcome::Detached => {
                    diary.note("EngineRestart");
                    let resumed = ExecutePsop::resume(&runs, "run", control(retries), &client);
                    resumed.on_event(observer()).run().await?
                }
                outcome => outcome,
            }
        }
        Some(Mishap::Crash) => {
            let (runs, mut process) = (Runs::in_memory()?, Process::start()?);
            let run = process.spawn(execution.journal(&runs).run_id("run").start()).await??;
            process.spawn(run);
            sleep(moment).await;
            process.crash();
            while runs.summary("run").await?.owned {
                sleep(Duration::from_millis(10)).await;
            }
            let stored = runs.read("run").await?;
            reported.lock().extend(stored.events_after(0).iter().filter_map(reported_in));
            match stored.result() {
                Some(result) => Outcome::Finished(result),
                None => {
                    diary.note("EngineCrash");
                    let resumed = ExecutePsop::resume(&runs, "run", control(retries), &connect()?);
                    resumed.on_event(observer()).run().await?
                }
            }
        }
    };
    remote.heal().await;

    remote.check_sends(true, 1).await?;
    if let Outcome::Parked(questions) = &outcome {
        reported.lock().extend(questions.iter().filter_map(in_doubt));
    }
    for task in remote.unfinished().await? {
        ensure!(reported.lock().contains(&task.context_id), "left running unreported: {}", task.id);
        diary.note("engine: left a task, and said so");
    }
    let result = match outcome {
        Outcome::Finished(result) => result,
        // A person is asked what became of a send.
        Outcome::Parked(_) => {
            diary.note("engine: in doubt");
            return Ok(());
        }
        Outcome::Detached => bail!("the run detached unasked"),
    };
    diary.tell(format_args!("{:?}", result.history));
    check_result(&result, first.len(), races, &remote).await?;
    let timed_out = result.history.iter().any(|entry| entry.error_code == Failure::TIMEOUT);
    ensure!(may_time_out || !timed_out, "hang: a task waited although no connection was silent");
    let is_easy = first.iter().all(|job| matches!(job, Job::Works | Job::Negotiates));
    let is_unharmed = diary.is_blank() && mishap.is_none() && !timed_out;
    ensure!(result.success || !(is_easy && is_unharmed), "a run failed for no reason");
    diary.note(if result.success { "engine: succeeded" } else { "engine: failed" });
    Ok(())
}

#[derive(Clone, Copy, Debug)]
enum Mishap {
    Cancel,
    /// The engine stops, and goes on from its journal.
    Resume,
    /// It does so after a stop of which it had no warning.
    Crash,
}

pub(super) fn client(remote: &Remote, deadline: Duration) -> anyhow::Result<EngineClient> {
    let client = EngineClient::builder().agent(remote.card.clone(), remote.connect()?);
    Ok(client.task_timeout(deadline).poll_interval(Duration::from_millis(300)).build()?)
}

/// The conversation whose task the event says was not stopped.
pub(super) fn reported_in(event: &Event) -> Option<ContextId> {
    let EventKind::CleanupFailed { context_id, .. } = &event.kind else { return None };
    Some(context_id.clone())
}

fn in_doubt(question: &Question) -> Option<ContextId> {
    let Subject::InDoubt(doubt) = &question.subject else { return None };
    doubt.message.context_id.clone()
}

fn job(rng: &mut Rng) -> Job {
    match rng.u8(..10) {
        0 => Job::Fails,
        1 => Job::Lingers,
        2..5 => Job::Negotiates,
        _ => Job::Works,
    }
}

pub(super) fn workflow(first: &[Job], races: bool) -> anyhow::Result<CheckedWorkflow> {
    let step = if races { Step::any_success("first") } else { Step::new("first") };
    let tasks =
        first.iter().enumerate().map(|(at, job)| Subtask::new(AGENT, format!("{job:?} {at}")));
    let last = Step::new("last").task(Subtask::new(AGENT, format!("{:?} last", Job::Works)));
    Ok(Workflow::new("faults")
        .step(tasks.fold(step, Step::task).then("last"))
        .step(last)
        .check()?)
}

pub(super) fn control(retries: bool) -> impl ControlPoint {
    // No task is safe to repeat, so only a message that was provably not taken may go again.
    let retry = retries.then(|| Retry { backoff: Duration::from_millis(200), ..Retry::default() });
    Callbacks::new()
        .on_task(async |task| {
            Ok(MessageContent::text(task.instruction).with_extension(Extension::Negotiation.uri()))
        })
        .on_negotiation(async |request| {
            let reply = request.proposal.accept([("Port", "7")]).map_err(CallbackError::other)?;
            Ok(NegotiationReply::Send(reply.into()))
        })
        .task_options(move |_, _| TaskOptions { retry, timeout: None })
}

pub(super) async fn check_result(
    result: &ExecutionResult,
    first_tasks: usize,
    races: bool,
    remote: &Remote,
) -> anyhow::Result<()> {
    let successes = || result.history.iter().filter(|entry| entry.status == TaskStatus::Success);
    for entry in successes() {
        let texts = entry.outputs.iter().map(|output| output.decode::<String>());
        remote.check_success(&entry.task, &texts.collect::<Result<String, _>>()?).await?;
    }
    let count = |step| successes().filter(|entry| entry.step == step).count();
    let first_passed = count("first") >= if races { 1 } else { first_tasks };
    let last_began = result.history.iter().any(|entry| entry.step == "last");
    ensure!(first_passed || !last_began, "a step followed one that did not succeed");
    ensure!(count("last") == 1 || !result.success, "false success: the last step did not succeed");
    Ok(())
}
