//! The contract of `SharedState`.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::{Admission, Store, Window};
use futures_util::future::join_all;

use crate::support::eventually;

const HOUR: Duration = Duration::from_hours(1);

pub(crate) async fn values_are_replaced_removed_and_expire(store: Arc<dyn Store>) {
    store.set_value("会话", "old".into(), HOUR).await.unwrap();
    store.set_value("会话", "new".into(), Duration::MAX).await.unwrap();
    assert_eq!(store.value("会话").await.unwrap().unwrap(), "new");
    store.remove_value("会话").await.unwrap();
    assert_eq!(store.value("会话").await.unwrap(), None);

    store.set_value("brief", "value".into(), Duration::from_millis(1)).await.unwrap();
    eventually(async || store.value("brief").await.unwrap().is_none().then_some(())).await;
}

pub(crate) async fn a_lock_has_one_holder(store: Arc<dyn Store>) {
    let attempts = join_all((0..50).map(|_| store.try_lock("turn"))).await;
    let held = Vec::from_iter(attempts.into_iter().filter_map(Result::unwrap));
    assert_eq!(held.len(), 1);
    assert!(store.lock("turn", Duration::from_millis(5)).await.unwrap().is_none());
    assert!(store.try_lock("another").await.unwrap().is_some());
    drop(held);
    assert!(store.lock("turn", HOUR).await.unwrap().is_some());
}

pub(crate) async fn windows_count_in_all_or_none(store: Arc<dyn Store>) {
    let refused_by = async |conversation| {
        let own = Window { key: conversation, limit: 2, period: HOUR, member: None };
        let shared = Window { key: "all", limit: 2, period: HOUR, member: Some(conversation) };
        match store.admit(&[own, shared]).await.unwrap() {
            Admission::Admitted => None,
            Admission::Refused { window, retry_after } => {
                assert!(HOUR / 2 < retry_after && retry_after <= HOUR);
                Some(window)
            }
        }
    };
    assert_eq!((refused_by("a").await, refused_by("b").await), (None, None));
    for _ in 0..3 {
        assert_eq!(refused_by("c").await, Some(1), "a refusal does not fill the first window");
    }
    assert_eq!(refused_by("a").await, None, "a member passes the full window");
    assert_eq!(refused_by("a").await, Some(0));
}

pub(crate) async fn a_window_slides(store: Arc<dyn Store>) {
    let window = [Window { key: "w", limit: 1, period: Duration::from_millis(100), member: None }];
    let is_admitted = async || store.admit(&window).await.unwrap() == Admission::Admitted;
    eventually(async || (is_admitted().await && !is_admitted().await).then_some(())).await;
    eventually(async || is_admitted().await.then_some(())).await;
}
