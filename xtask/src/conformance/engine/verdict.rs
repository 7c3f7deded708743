//! Holds a run to what its case expects.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::case::{Expect, ExpectedStep};
use super::stage::Stage;

pub(super) fn check(expect: &Expect, events: &[Value], stage: &Stage) -> anyhow::Result<()> {
    let mut data = events.iter().map(|event| &event["data"]);
    let result = data.rfind(|data| data["history"].is_array()).context("the run has no result")?;
    let class = result["error"].as_str().map(|error| match error {
        "Step execution failed" => "step_failed",
        _ if error.starts_with("onRoute failed for edge ") => "route_failed",
        other => other,
    });
    ensure!(
        result["success"] == expect.success && class == expect.error_class.as_deref(),
        "the run ended as {result}"
    );

    let started = named(events, "step_start").filter_map(|data| data["step"].as_str());
    let started = BTreeSet::from_iter(started.map(String::from));
    ensure!(&started - &expect.steps_optional == expect.steps_run, "these steps ran: {started:?}");
    for (name, step) in &expect.steps {
        check_step(name, step, events, result).with_context(|| format!("step {name}"))?;
    }
    for (key, facts) in &expect.tasks {
        check_task(key, facts, result, stage).with_context(|| format!("task {key}"))?;
    }
    Ok(())
}

fn check_step(
    name: &str,
    expected: &ExpectedStep,
    events: &[Value],
    result: &Value,
) -> anyhow::Result<()> {
    let own = |kind| named(events, kind).filter(|data| data["step"] == name);
    ensure!(own("step_complete").next().is_some() == expected.success, "it ended the other way");
    let routes = Value::from_iter(own("route_decision").map(|it| {
        json!({ "next": it["next"], "conditional": it["conditional"], "allowed": it["allowed"] })
    }));
    ensure!(routes == expected.routes, "it was routed as {routes}");
    if let Some(wanted) = &expected.outputs {
        let outputs = result["step_outputs"][name].as_object().context("it has no outputs")?;
        ensure!(
            (expected.outputs_partial || outputs.len() == wanted.len())
                && wanted
                    .iter()
                    .all(|(key, value)| outputs.get(key).is_some_and(|it| same(it, value))),
            "its outputs are {outputs:?}"
        );
    }
    Ok(())
}

fn check_task(
    key: &str,
    facts: &BTreeMap<String, Value>,
    result: &Value,
    stage: &Stage,
) -> anyhow::Result<()> {
    let is_it = |entry: &&Value| {
        key == format!("{}#{}", entry["step"].as_str().unwrap_or_default(), entry["subtask_index"])
    };
    let mut history = result["history"].as_array().into_iter().flatten();
    let entry = history.find(is_it).context("it is not in the history")?;
    let mut seen = serde_json::to_value(stage.seen(key))?;
    seen["status"] = entry["status"].clone();
    seen["outputs"] = entry["outputs"].clone();
    seen["error_code"] = json!(entry["errorCode"].as_str().filter(|code| !code.is_empty()));
    for (fact, wanted) in facts.iter().filter(|(fact, _)| *fact != "python_error_code") {
        let found = seen.get(fact).with_context(|| format!("nothing checks {fact}"))?;
        ensure!(same(found, wanted), "{fact} is {found}, not {wanted}: {}", entry["error"]);
    }
    Ok(())
}

fn named<'a>(events: &'a [Value], name: &'a str) -> impl Iterator<Item = &'a Value> {
    events.iter().filter(move |event| event["type"] == name).map(|event| &event["data"])
}

/// Equality with numbers compared by value.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
