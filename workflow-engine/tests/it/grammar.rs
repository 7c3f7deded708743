//! The order in which a run's events must come. The conformance runner uses it too.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use workflow_engine::psop::CheckedWorkflow;

/// Checks the events of one whole run, as JSON, that was never retried.
pub(crate) fn check(workflow: &CheckedWorkflow, events: &[Value]) -> Result<(), String> {
    let mut run = Run { workflow, steps: HashMap::new(), tasks: HashMap::new(), frame: Vec::new() };
    for (position, event) in events.iter().enumerate() {
        run.take(text(&event["type"]), &event["data"])
            .map_err(|fault| format!("event {position}: {fault}: {event}"))?;
    }
    if let Some(((step, index), _)) = run.tasks.iter().find(|(_, last)| **last != "task_response") {
        return Err(format!("task {step}#{index} never ended"));
    }
    match run.frame[..] {
        ["start", "workflow_complete", "complete" | "error", "close"]
        | ["start", "error", "error", "close"]
        | ["start", "error", "close"] => Ok(()),
        _ => Err(format!("the run is framed by {:?}", run.frame)),
    }
}

struct Run<'a> {
    workflow: &'a CheckedWorkflow,
    /// The last event of each step and of each task.
    steps: HashMap<&'a str, &'a str>,
    tasks: HashMap<(&'a str, u64), &'a str>,
    frame: Vec<&'a str>,
}

impl<'a> Run<'a> {
    fn take(&mut self, name: &'a str, data: &'a Value) -> Result<(), &'static str> {
        if ADDITIONS.contains(&name) {
            return Ok(());
        }
        let Some(step) = data["step"].as_str() else {
            self.frame.push(name);
            return Ok(());
        };
        require(self.frame == ["start"], "outside the run")?;
        if let Some(index) = data["subtask_index"].as_u64() {
            require(self.steps.get(step) == Some(&"step_start"), "outside its step")?;
            let name = match (name, text(&data["status"])) {
                ("task_status_changed", "running") => "running",
                ("task_status_changed", _) => "final",
                ("agent_status_update" | "agent_artifact_update" | "agent_message_event", _) => {
                    "item"
                }
                _ => name,
            };
            let last = self.tasks.insert((step, index), name).unwrap_or_default();
            return require(may_follow(last, name), "out of order in its task");
        }
        match (self.steps.insert(step, name), name) {
            (None, "step_start") => self.check_ancestors(step),
            (Some("step_start"), "step_complete" | "error") => require(
                self.tasks.iter().all(|((of, _), last)| *of != step || *last == "task_response"),
                "before its tasks ended",
            ),
            (Some("step_complete" | "route_decision"), "route_decision") => Ok(()),
            _ => Err("out of order in its step"),
        }
    }

    /// No ancestor may be under way when a step starts, and no descendant may have started.
    fn check_ancestors(&self, step: &str) -> Result<(), &'static str> {
        for ancestor in self.ancestors(step) {
            let last = self.steps.get(ancestor);
            require(matches!(last, None | Some(&"route_decision")), "before an ancestor routed")?;
        }
        let descends = |other: &&str| self.ancestors(other).contains(step);
        require(!self.steps.keys().any(descends), "after a descendant started")
    }

    fn ancestors(&self, step: &str) -> HashSet<&'a str> {
        let mut found = HashSet::new();
        let mut open = Vec::from_iter(self.workflow.index_of(step));
        while let Some(step) = open.pop() {
            let parents = self.workflow.predecessors(step).iter();
            open.extend(parents.filter(|it| found.insert(self.workflow.step(**it).name.as_str())));
        }
        found
    }
}

fn may_follow(last: &str, next: &str) -> bool {
    let is_sending = matches!(last, "agent_request" | "item");
    let is_negotiating = matches!(last, "negotiation_request" | "negotiation_resolved");
    match next {
        "task_request" => last.is_empty(),
        "running" => last == "task_request",
        "agent_request" => matches!(last, "running" | "negotiation_resolved"),
        "item" | "agent_response" | "negotiation_request" => is_sending,
        "negotiation_resolved" => last == "negotiation_request",
        "negotiation_failed" => is_sending || is_negotiating,
        "final" => {
            is_sending || matches!(last, "running" | "agent_response" | "negotiation_failed")
        }
        "task_response" => last == "final",
        _ => false,
    }
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(fault)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Events that may come anywhere.
const ADDITIONS: [&str; 6] = [
    "cleanup_failed",
    "question_asked",
    "question_answered",
    "question_withdrawn",
    "parked",
    "resumed",
];
