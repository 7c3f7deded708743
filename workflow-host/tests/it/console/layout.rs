use serde_json::{Value, json};

use super::Visit;
use crate::support::{Bench, PROBE_AND_FIELD};

/// The layout of `count` steps, with edges to the steps that `next` names.
async fn layout(count: usize, next: impl Fn(usize) -> Vec<usize>) -> (u16, Value) {
    let steps = Vec::from_iter((0..count).map(|step| {
        let name = |to| if to < count { format!("s{to}") } else { "end".into() };
        let edge = |to| json!({ "step": name(to), "condition": "go" });
        json!({
            "name": name(step),
            "subtasks": [{ "agent": "Probe", "description": "Measure" }],
            "next": Vec::from_iter(next(step).into_iter().map(edge)),
        })
    }));
    let bench = Bench::new(&json!({ "steps": steps }).to_string(), PROBE_AND_FIELD);
    let visit = Visit::start(&bench, "tasks: [{ decide: ask }]").await;
    visit.get(&(visit.launch().await + "/layout")).await
}

fn number(value: &Value) -> i64 {
    value.as_i64().expect("it is a number")
}

#[tokio::test]
async fn a_long_chain_runs_downward_to_its_end() {
    let (status, layout) = layout(1000, |step| vec![step + 1]).await;
    assert_eq!(status, 200, "{layout}");
    for step in 0..999 {
        let label = &layout["edges"][step][0]["label"];
        let tops = [&layout["steps"][step], label, &layout["steps"][step + 1]];
        assert!(tops.map(|frame| number(&frame["y"])).is_sorted_by(|a, b| a < b));
    }
    assert!(layout["edges"][0][0]["end"].is_null() && layout["edges"][999][0]["end"].is_object());
}

#[tokio::test]
async fn a_wide_fan_is_turned_into_a_column() {
    let (_, layout) = layout(500, |step| if step == 0 { (1..500).collect() } else { vec![] }).await;
    assert!(number(&layout["width"]) < 1000, "{}", layout["width"]);
    let mut tops = Vec::from_iter((1..500).map(|step| number(&layout["steps"][step]["y"])));
    tops.sort_unstable();
    assert!(tops.is_sorted_by(|a, b| a + number(&layout["steps"][0]["height"]) <= *b));
}

#[tokio::test]
async fn what_would_take_too_long_to_draw_is_refused() {
    let many = layout(5001, |step| vec![step + 1]).await;
    let long_edges = layout(500, |step| if step < 498 { vec![step + 1, 499] } else { vec![] });
    for (status, refusal) in [many, long_edges.await] {
        assert_eq!((status, &refusal["code"]), (422, &json!("too_large")));
    }
}
