//! What must hold on every store.

pub(crate) mod restart;
pub(crate) mod server;
pub(crate) mod state;
pub(crate) mod store;

/// Declares the suite's tests. `$fresh` yields an empty store and whatever must outlive it.
macro_rules! store_suite {
    ($(#[$attribute:meta])? fresh: $fresh:expr) => {
        store_suite!(@each [$(#[$attribute])?] $fresh;
            store::events_add_up_to_the_task,
            store::a_write_needs_its_condition,
            store::the_first_terminal_state_wins,
            store::owners_see_only_their_own,
            store::pages_neither_skip_nor_repeat_equal_times,
            store::a_page_loads_no_more_than_it_has_room_for,
            store::filters_combine_and_follow_the_status,
            store::webhooks_are_bounded_and_come_with_receipts,
            state::values_are_replaced_removed_and_expire,
            state::a_lock_has_one_holder,
            state::windows_count_in_all_or_none,
            state::a_window_slides,
            server::a_dialogue_keeps_its_history,
            server::a_burst_arrives_whole_and_in_order,
            server::late_subscribers_miss_and_repeat_nothing,
            server::cancel_ends_the_task_and_drops_the_work,
            server::one_of_many_answers_continues_the_task,
            server::strangers_find_nothing_on_any_path,
            server::listing_pages_through_the_callers_tasks,
        );
    };
    (@each $attributes:tt $fresh:expr; $($module:ident::$test:ident,)*) => {
        $(store_suite!(@one $attributes $fresh; $module::$test);)*
    };
    (@one [$($attribute:tt)*] $fresh:expr; $module:ident::$test:ident) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $($attribute)*
        async fn $test() {
            let (store, _keep) = $fresh;
            crate::suite::$module::$test(std::sync::Arc::new(store)).await;
        }
    };
}
