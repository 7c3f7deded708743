//! A service that wants TLS and a key, or that fails to answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use a2a_transport::net::{Identity, ServerTls};
use rustix::process::Signal;
use tokio::sync::Notify;

use super::front::{PERMISSION_DENIED, UNAVAILABLE, front};
use super::{Cluster, FIX, RUN, SLOW_AGENTS, WORKER};
use crate::project::AGENTS;
use crate::support::{Finished, PATIENCE, Running};

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn the_service_is_verified_and_given_the_key() {
    let cluster = Cluster::new(FIX, AGENTS).await;
    for (name, host) in [("front", "localhost"), ("stranger", "stranger.example")] {
        let made = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
        cluster.project.write(name, made.cert.pem() + &made.signing_key.serialize_pem());
    }
    let file = cluster.project.path().join("front");
    let tls = ServerTls::new(Identity::from_files(&file, &file, None).unwrap()).unwrap();
    let front = front(&cluster.server.address, Some(tls), |_, headers| {
        let is_known = headers.get("authorization").is_some_and(|it| it == "Bearer hunter2");
        (!is_known).then_some(PERMISSION_DENIED)
    })
    .await;
    let port = front.local_addr().port();
    let command = |arguments, host, roots, key| {
        let mut command = cluster.command_at(&format!("https://{host}:{port}"), arguments);
        command.env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR").env("TEMPORAL_API_KEY", key);
        command
    };

    for (host, roots, key, exit, reason) in [
        ("localhost", "stranger", "hunter2", 1, "certificate"),
        ("127.0.0.1", "front", "hunter2", 1, "certificate"),
        ("localhost", "front", "hunter3", 1, "refused-by-the-front"),
        ("localhost", "front", "hunter2\nhunter2", 2, "API key"),
    ] {
        let refused = Finished::of(&mut command(RUN, host, roots, key)).await.exits(exit).stderr;
        assert!(refused.contains(reason) && !refused.contains("hunter"), "{refused}");
    }
    let _worker = Running::start(&mut command(WORKER, "localhost", "front", "hunter2"));
    let run = Finished::of(&mut command(RUN, "localhost", "front", "hunter2\n")).await.exits(0);
    assert!(run.stdout.contains("Repaired"));
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn an_outage_of_the_service_is_no_failure_of_the_run() {
    let cluster = Cluster::new(FIX, AGENTS).await;
    let _worker = cluster.worker("");
    let calls = AtomicUsize::new(0);
    // The SDK gives a call up after ten tries.
    let front = front(&cluster.server.address, None, move |method, _| {
        let is_down = method == "DescribeWorkflowExecution" && calls.fetch_add(1, SeqCst) < 10;
        is_down.then_some(UNAVAILABLE)
    })
    .await;

    let run = Finished::of(&mut cluster.command_at(front.url(), RUN)).await.exits(0);

    assert!(run.stderr.contains("Temporal is unavailable"), "{run:?}");
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn ctrl_c_during_an_outage_cancels_once_it_is_over() {
    let cluster = Cluster::new(FIX, SLOW_AGENTS).await;
    let _worker = cluster.worker("");
    let calls = AtomicUsize::new(0);
    let front = front(&cluster.server.address, None, move |method, _| {
        let is_down = method == "RequestCancelWorkflowExecution" && calls.fetch_add(1, SeqCst) < 10;
        is_down.then_some(UNAVAILABLE)
    })
    .await;
    let run = Running::start(&mut cluster.command_at(front.url(), RUN));
    cluster.project.agents.wait_for_messages("Fixer", 1).await;

    assert_eq!(run.stop(Signal::INT).await, Some(130));
    assert_eq!(cluster.project.agents.cancels("Fixer").len(), 1);
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn a_send_whose_intent_cannot_be_stored_is_tried_six_times_and_never_leaves() {
    let cluster = Cluster::new(FIX, AGENTS).await;
    let front = front(&cluster.server.address, None, |method, _| {
        (method == "RecordActivityTaskHeartbeat").then_some(PERMISSION_DENIED)
    })
    .await;
    let _worker = Running::start(&mut cluster.command_at(front.url(), WORKER));

    let failed = cluster.a2at(RUN).await.exits(1);

    assert!(failed.stderr.contains("no worker could begin the send"), "{failed:?}");
    assert_eq!(cluster.scheduled("a2at.send").await.len(), 6);
    assert_eq!(cluster.project.received("Fixer"), 0);
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn a_task_gets_its_time_afresh_after_a_long_absence_of_workers() {
    const TIMEOUT: u64 = 10;
    /// What an activity gets beyond its task's time.
    const GRACE: u64 = 8;
    let cluster = Cluster::new(FIX, SLOW_AGENTS).await;
    let (activities, has_sent) = (AtomicUsize::new(0), Arc::new(Notify::new()));
    let cut_off = Arc::clone(&has_sent);
    // The send is the third activity. What the worker makes of its result is never stored.
    let front = front(&cluster.server.address, None, move |method, _| {
        activities.fetch_add(usize::from(method == "RespondActivityTaskCompleted"), SeqCst);
        let is_cut_off = method == "RespondWorkflowTaskCompleted" && activities.load(SeqCst) >= 3;
        is_cut_off.then(|| cut_off.notify_one()).map(|()| UNAVAILABLE)
    })
    .await;
    let doomed = Running::start(&mut cluster.command_at(front.url(), WORKER));
    let _run = Running::start(&mut cluster.command(&format!("{RUN} --timeout {TIMEOUT}")));
    tokio::time::timeout(PATIENCE, has_sent.notified()).await.unwrap();
    doomed.stop(Signal::KILL).await;

    tokio::time::sleep(Duration::from_secs(TIMEOUT + GRACE + 1)).await;
    let _worker = cluster.worker("");
    cluster.worker_doing("a2at.wait").await;
    cluster.project.agents.release("repair");

    let wait = cluster.scheduled("a2at.wait").await.remove(0);
    assert_eq!(wait["startToCloseTimeout"], format!("{}s", TIMEOUT + GRACE));
    cluster.described_once(|it| !it["closeEvent"].is_null()).await;
    assert_eq!(cluster.view().await["summary"]["status"], "succeeded");
    assert_eq!(cluster.project.received("Fixer"), 1);
}
