//! Workers that die, stop and come back.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::Signal;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::{Cluster, FIX, RUN, SLOW_AGENTS};
use crate::project::REPAIR;
use crate::support::{Finished, Running};

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn killing_the_waiting_worker_lets_the_other_finish_and_the_agent_gets_one_message() {
    let cluster = Cluster::new(FIX, SLOW_AGENTS).await;
    let mut workers = vec![cluster.worker(""), cluster.worker("")];
    let mut run = cluster.command(RUN);
    let (finished, ()) = tokio::join!(Finished::of(&mut run), async {
        cluster.project.agents.wait_for_messages("Fixer", 1).await;
        let waiting = cluster.worker_doing("a2at.wait").await;
        let doomed = workers.iter().position(|worker| worker.id() == waiting).unwrap();
        workers.remove(doomed).stop(Signal::KILL).await;
        cluster.project.agents.release("repair");
    });

    assert!(finished.exits(0).stdout.contains("Repaired"));
    assert_eq!(cluster.project.received("Fixer"), 1);
    let view = cluster.view().await;
    assert_eq!(view["steps"][0]["tasks"][0]["outputs"], serde_json::json!(["Begun", "Repaired"]));
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn a_parked_approval_survives_every_worker_and_cancelling_reaches_the_remote_task() {
    let cluster = Cluster::new(REPAIR, SLOW_AGENTS).await;
    let (killed, stopped) = (cluster.worker(""), cluster.worker(""));
    let parked = cluster.a2at(RUN).await.exits(3);
    let hint = format!("a2at answer r --temporal {} --question 1 (--allow", cluster.server.address);
    assert!(parked.stderr.contains(&hint), "{parked:?}");
    killed.stop(Signal::KILL).await;
    assert_eq!(stopped.stop(Signal::TERM).await, Some(0));

    assert_eq!(cluster.view().await["summary"]["status"], "parked");
    let _worker = cluster.worker("");
    let status = cluster.temporal("workflow query -w r --type status").await;
    assert_eq!(status["queryResult"][0]["openQuestions"], 1, "{status}");
    cluster.a2at("answer r --accept").await.exits(2);
    assert_eq!(cluster.project.received("Fixer"), 0);
    let answering = Running::start(&mut cluster.command("answer r --allow"));
    cluster.worker_doing("a2at.wait").await;
    assert_eq!(answering.stop(Signal::TERM).await, Some(130));
    assert!(cluster.project.agents.cancels("Fixer").is_empty());

    cluster.a2at("cancel r").await.exits(0);
    let view = cluster.view().await;
    assert_eq!(view["summary"]["status"], "cancelled");
    let task = view["steps"][1]["tasks"][0]["remoteTaskId"].as_str().unwrap();
    assert_eq!(cluster.project.agents.cancels("Fixer"), [task]);
    assert_eq!((cluster.project.received("Probe"), cluster.project.received("Fixer")), (1, 1));
    cluster.a2at("cancel r").await.exits(2);
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn a_send_whose_worker_dies_is_put_to_a_person_and_not_repeated() {
    let cluster = Cluster::new(FIX, SLOW_AGENTS).await;
    let (sends, arrived) = silent_fixer(&cluster).await;
    let doomed = cluster.worker("");
    let mut run = cluster.command(RUN);
    let (parked, _worker) = tokio::join!(Finished::of(&mut run), async {
        arrived.notified().await;
        doomed.stop(Signal::KILL).await;
        cluster.worker("")
    });

    assert!(parked.exits(3).stderr.contains("A message may have reached Fixer"));
    cluster.a2at("answer r --done").await.exits(0);
    assert_eq!(sends.load(Ordering::SeqCst), 1);
}

/// Puts in the place of `Fixer` an agent that takes messages, never answers, and shows no tasks.
async fn silent_fixer(cluster: &Cluster) -> (Arc<AtomicUsize>, Arc<Notify>) {
    let seen = (Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
    let (sends, arrived) = seen.clone();
    let agent = axum::Router::new().fallback(async move |request: String| {
        if request.contains("SendStreamingMessage") {
            sends.fetch_add(1, Ordering::SeqCst);
            arrived.notify_one();
            std::future::pending::<()>().await;
        }
        http::StatusCode::NOT_FOUND
    });
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let url = format!("http://{}", listener.local_addr().expect("an address"));
    tokio::spawn(async move { axum::serve(listener, agent).await });
    let mut card = serde_json::to_value(cluster.project.agents.card("Fixer")).expect("JSON");
    card["supportedInterfaces"] =
        serde_json::json!([{ "url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0" }]);
    cluster.project.write("cards.json", card.to_string());
    seen
}
