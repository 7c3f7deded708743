//! Listings stay within what a client reads.

use a2a_server::Echo;
use a2a_spec::ListTasksRequest;

use crate::support::*;

run_on!(version_1: pages_of_large_tasks_are_cut_by_size_and_miss_nothing);

async fn pages_of_large_tasks_are_cut_by_size_and_miss_nothing(via: Via) {
    let rig = Rig::new(via, Echo).await;
    // Each task holds its text twice.
    for kib in [400, 400, 400, 1_100, 400] {
        rig.send(say(&"x".repeat(kib << 10))).await;
    }
    let mut request = ListTasksRequest { include_artifacts: true, ..Default::default() };
    let mut pages = Vec::new();
    while request.page_token.as_deref() != Some("") {
        let page = rig.api.list_tasks(call(), request.clone()).await.expect("a page");
        pages.push(page.tasks.len());
        request.page_token = Some(page.next_page_token);
    }
    assert_eq!(pages, [1, 1, 2, 1]);
}
