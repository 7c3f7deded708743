use std::sync::Arc;

use a2a_server::store::{MemoryOptions, MemoryStore};
use a2a_server::{AgentServer, Echo};
use a2a_spec::*;

use crate::suite::store::{create, everything, key, list};
use crate::support::*;

store_suite!(fresh: (MemoryStore::new(), ()));

fn holding(max_tasks: usize) -> MemoryStore {
    MemoryStore::with(MemoryOptions { max_tasks, ..MemoryOptions::default() })
}

#[tokio::test]
async fn ended_tasks_go_first_and_abandoned_ones_once_they_fill_half() {
    use TaskState::{Completed, InputRequired, Working};
    let store = holding(4);
    let arrivals = [
        ("running", Working, "running"),
        ("w1", InputRequired, "w1 running"),
        ("e1", Completed, "e1 w1 running"),
        ("e2", Completed, "e2 e1 w1 running"),
        ("w2", InputRequired, "w2 e2 w1 running"),
        ("w3", InputRequired, "w3 w2 w1 running"),
        ("e3", Completed, "e3 w3 w2 running"),
        ("e4", Completed, "e4 w3 w2 running"),
    ];
    for (second, (id, state, kept)) in (1..).zip(arrivals) {
        create(&store, &key(id), "c", state, second).await;
        assert_eq!(list(&store, everything()).await.0.join(" "), kept);
    }
}

#[tokio::test]
async fn large_tasks_are_bounded_by_their_size() {
    let store = MemoryStore::with(MemoryOptions { max_bytes: 100_000, ..MemoryOptions::default() });
    let server = AgentServer::builder(card(), Echo).store(Arc::new(store)).build();
    for _ in 0..20 {
        send(&server, saying(&"x".repeat(10_000))).await;
    }
    let kept = server.list_tasks(anyone(), ListTasksRequest::default()).await.unwrap().total_size;
    assert_eq!(kept, 5);
}

#[tokio::test]
async fn a_store_full_of_running_tasks_says_so() {
    let mut stage = Stage::on(Arc::new(holding(1)));
    let (_running, _) = stage.begin().await;
    let server = stage.server.clone();
    let work = async {
        let mut turn = stage.next_turn().await;
        turn.working().await.unwrap();
        turn.dropped().await;
    };
    let (sent, ()) = tokio::join!(server.send_message(anyone(), saying("go")), work);
    assert_eq!(kind(sent), Some(ErrorKind::ResourceExhausted));
}

#[tokio::test(start_paused = true)]
async fn the_subscribers_of_a_forgotten_task_are_told() {
    let mut stage = Stage::on(Arc::new(holding(1)));
    let id = stage.suspended().await;
    let events = subscribe(&stage.server, &id).await;
    stage.suspended().await;
    assert_eq!(failure(events).await.kind(), ErrorKind::TaskNotFound);
}
