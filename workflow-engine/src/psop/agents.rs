//! Checks the agents and skills of a workflow against cards.

use std::collections::BTreeMap;

use a2a_files::path;
use a2a_spec::AgentCard;

use super::{Problem, Problems, Step, StepType, Subtask, is_blank};

pub(super) fn check<'c>(
    steps: &[Step],
    cards: impl IntoIterator<Item = &'c AgentCard>,
) -> Problems {
    let cards: BTreeMap<_, _> = cards.into_iter().map(|card| (card.name.as_str(), card)).collect();
    let mut problems = Problems::new();
    let remote = steps.iter().enumerate().filter(|(_, step)| step.step_type != StepType::SelfLoop);
    for (step, Step { subtasks, .. }) in remote {
        for (place, Subtask { agent, skill, .. }) in subtasks.iter().enumerate() {
            let path = |key| path!["steps", step, "subtasks", place, key];
            match cards.get(agent.as_str()) {
                // A blank agent is reported by the workflow's own check.
                None if is_blank(agent) => {}
                None => problems.push_with(|| {
                    let problem =
                        Problem::new("unknown_agent", format!("no card is named `{agent}`"));
                    let problem =
                        problem.suggesting(agent, cards.keys().copied()).at(path("agent"));
                    if cards.is_empty() { problem.with_fix("supply its card") } else { problem }
                }),
                Some(card) if lacks(card, skill) => {
                    let message = format!("the card of `{agent}` lists no skill `{skill}`");
                    let known = card.skills.iter().map(|skill| skill.id.as_str());
                    let problem = Problem::new("unknown_skill", message).suggesting(skill, known);
                    problems.push(problem.at(path("skill")).warning());
                }
                Some(_) => {}
            }
        }
    }
    problems
}

fn lacks(card: &AgentCard, skill: &str) -> bool {
    !is_blank(skill) && !card.skills.iter().any(|known| known.id == skill || known.name == skill)
}
