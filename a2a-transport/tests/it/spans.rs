//! What a call leaves in the log.

use std::fs;

use a2a_server::{AgentResult, Turn};
use a2a_spec::{A2aError, TraceContext};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::*;

run_on!(the_wire: both_ends_have_a_span_and_the_server_logs_the_cause);

async fn both_ends_have_a_span_and_the_server_logs_the_cause(via: Via) {
    async fn broken(turn: Turn) -> AgentResult {
        Ok(turn.refuse(A2aError::internal("the disk is full")).await?)
    }
    // With a single subscriber, tracing lets a test on another thread switch a span off for all.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let file = tempfile::NamedTempFile::new().expect("a file");
    let logger = tracing_subscriber::fmt().with_ansi(false).with_span_events(FmtSpan::NEW);
    let logger = logger.with_writer(file.reopen().expect("the file")).finish();
    let _logging = tracing::subscriber::set_default(logger);

    let (rig, trace) = (Rig::new(via, broken).await, TraceContext::root());
    rig.api.send_message(call().with_trace(trace.clone()), say("hi")).await.expect_err("a fault");

    let log = fs::read_to_string(file.path()).expect("the log");
    let (binding, trace) = (via.binding().name(), trace.to_string());
    for words in [
        ["a2a.client", "SendMessage", binding, &trace],
        ["a2a.server", "SendMessage", binding, &trace],
        ["a2a.server", "ERROR", "the disk is full", &trace],
    ] {
        let found = log.lines().any(|line| words.iter().all(|word| line.contains(word)));
        assert!(found, "no line has {words:?}:\n{log}");
    }
}
