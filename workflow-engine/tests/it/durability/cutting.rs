//! A process that dies at each position of its journal.

use std::collections::BTreeSet;
use std::sync::Arc;

use a2a_mock::Step as Does;
use a2a_spec::{Text, async_trait};
use parking_lot::Mutex;
use serde_json::json;
use workflow_engine::journal::{Append, Journal, Lease, Lines, Mail, Scope, SqliteJournal};
use workflow_engine::{
    Answer, Command, ExecutePsop, Handover, JournalError, Moment, Outcome, RunError, RunFilter,
    RunSummary, Runs, Subject,
};

use crate::grammar;
use crate::support::*;

#[tokio::test]
async fn a_run_cut_anywhere_resumes_to_the_same_result() {
    let whole = cut_and_resume(None).await;
    assert!(whole.facts > 25, "{} facts", whole.facts);
    let cuts = (0..whole.facts)
        .flat_map(|facts| [true, false].map(|acknowledged| Cut { facts, acknowledged }));
    let resumed = futures_util::future::join_all(cuts.map(|cut| cut_and_resume(Some(cut)))).await;
    assert!(resumed.iter().all(|it| it.outputs == whole.outputs));
    assert!(resumed.iter().any(|it| it.doubts > 0), "no cut fell between an intent and its send");
}

struct Ending {
    outputs: serde_json::Value,
    facts: usize,
    doubts: usize,
}

async fn cut_and_resume(cut: Option<Cut>) -> Ending {
    let (mock, client) = mock([
        agent("east", [Does::progress("looking"), Does::chunks(["port 7 ", "is down"])]),
        agent("west", [propose(), Does::artifact("all is well")]),
        agent("crew", [Does::artifact("repaired")]),
    ]);
    let steps = workflow([
        remote("east", "east").then("merge"),
        remote("west", "west").then("merge"),
        local("merge").then_if("repair", "yes").then_if("rebuild", "no"),
        remote("repair", "crew"),
        remote("rebuild", "crew"),
    ]);
    let fuse = Arc::new(Mutex::new(Fuse { cut, stored: 0 }));
    let inner = SqliteJournal::in_memory().expect("SQLite opens");
    let runs = Runs::new(Fragile { inner, fuse: Arc::clone(&fuse) });
    let mut outcome =
        ExecutePsop::new(steps.clone(), host(), &client).run_id("r").journal(&runs).run().await;

    let mut doubts = 0;
    let result = loop {
        match outcome {
            Ok(Outcome::Finished(result)) => break result,
            Err(RunError::Journal(JournalError::Storage(_))) => fuse.lock().cut = None,
            Ok(Outcome::Parked(questions)) => {
                for question in questions {
                    let Subject::InDoubt(doubt) = question.subject else { panic!("{cut:?}") };
                    let arrived = mock.messages(&doubt.task.agent_name);
                    assert!(
                        arrived.iter().all(|it| it.message_id != doubt.message.message_id),
                        "{cut:?}"
                    );
                    let resend = Command::Answer { question: question.id, answer: Answer::Resend };
                    assert_eq!(
                        runs.submit("r", resend).await.expect("it fits"),
                        Handover::NeedsResume
                    );
                    doubts += 1;
                }
            }
            other => panic!("{cut:?}: {other:?}"),
        }
        outcome = ExecutePsop::resume(&runs, "r", host(), &client).run().await;
    };

    assert!(result.success, "{cut:?}: {result:?}");
    assert_eq!(["east", "west", "crew"].map(|it| mock.messages(it).len()), [1, 2, 1], "{cut:?}");
    let mut events = as_json(runs.read("r").await.expect("it is stored").events_after(0));
    let mut intents = BTreeSet::new();
    events.retain(|it| {
        it["type"] != "agent_request" || intents.insert(it["data"]["message_id"].to_string())
    });
    assert_eq!(grammar::check(&steps, &events), Ok(()), "{cut:?}");
    Ending { outputs: json!(result.step_outputs), facts: fuse.lock().stored, doubts }
}

#[derive(Clone, Copy, Debug)]
struct Cut {
    /// How many facts reach the journal.
    facts: usize,
    /// Whether the process lives to act on the last of them, if that ends a commit.
    acknowledged: bool,
}

struct Fuse {
    cut: Option<Cut>,
    stored: usize,
}

struct Fragile<T> {
    inner: T,
    fuse: Arc<Mutex<Fuse>>,
}

#[async_trait]
impl Lease for Fragile<Box<dyn Lease>> {
    async fn append(&mut self, append: Append) -> Result<(), JournalError> {
        let facts = append.lines.lines().count();
        let kept = {
            let mut fuse = self.fuse.lock();
            let before = fuse.stored;
            fuse.stored += facts;
            let dies = |cut: &Cut| fuse.stored >= cut.facts + usize::from(cut.acknowledged);
            fuse.cut.filter(dies).map(|cut| cut.facts - before)
        };
        let Some(kept) = kept else { return self.inner.append(append).await };
        let lines = append.lines.split_inclusive('\n').take(kept).collect();
        self.inner.append(Append { lines, standing: None, ..append }).await?;
        Err(JournalError::storage("No space left on device"))
    }
}

#[async_trait]
impl Journal for Fragile<SqliteJournal> {
    async fn create(&self, run: RunSummary, line: String) -> Result<Box<dyn Lease>, JournalError> {
        let inner = self.inner.create(run, line).await?;
        Ok(Box::new(Fragile { inner, fuse: Arc::clone(&self.fuse) }))
    }

    async fn claim(&self, id: &Text) -> Result<Box<dyn Lease>, JournalError> {
        self.inner.claim(id).await
    }

    async fn summary(&self, id: &Text) -> Result<RunSummary, JournalError> {
        self.inner.summary(id).await
    }

    async fn list(
        &self,
        scope: &Scope,
        filter: &RunFilter,
    ) -> Result<Vec<RunSummary>, JournalError> {
        self.inner.list(scope, filter).await
    }

    async fn read(&self, id: &Text, cursor: u64) -> Result<Lines, JournalError> {
        self.inner.read(id, cursor).await
    }

    async fn post(&self, id: &Text, command: String) -> Result<u64, JournalError> {
        self.inner.post(id, command).await
    }

    async fn withdraw(&self, mail: u64) -> Result<(), JournalError> {
        self.inner.withdraw(mail).await
    }

    async fn mail(&self, id: &Text) -> Result<Vec<Mail>, JournalError> {
        self.inner.mail(id).await
    }

    async fn prune(&self, scope: &Scope, before: Moment) -> Result<u64, JournalError> {
        self.inner.prune(scope, before).await
    }
}
