//! Results and questions, for people.

use std::fmt::Write;
use std::time::Duration;

use a2a_spec::{Json, Timestamp};
use console::style;
use workflow_engine::{ExecutionResult, Failure, Question, Subject, TaskStatus};

use crate::terminal::{hanging, note, one_line, say, value};

/// Prints the outputs of a run that succeeded, or which tasks failed and why.
pub(crate) fn result(run: &str, result: &ExecutionResult) -> std::io::Result<()> {
    let run = one_line(run);
    if result.success {
        note!("{} run {run}", style("Succeeded").for_stderr().green().bold());
        let mut text = String::new();
        for (step, tasks) in &result.step_outputs {
            let _ = writeln!(text, "{}", style(one_line(step)).bold());
            for (task, outputs) in tasks {
                let _ = writeln!(text, "  {}", style(one_line(task)).dim());
                for output in outputs {
                    let _ = writeln!(text, "    {}", hanging(&value(output), 4));
                }
            }
        }
        return if text.is_empty() { Ok(()) } else { say!("{}", text.trim_end()) };
    }
    let verdict = if result.cancelled { "Cancelled" } else { "Failed" };
    let cause = hanging(result.error.as_deref().unwrap_or_default(), 2);
    note!("{} run {run}: {cause}", style(verdict).for_stderr().red().bold());
    for task in result.history.iter().filter(|task| task.status == TaskStatus::Failed) {
        let [step, description, agent] =
            [&task.step, &task.task, &task.agent].map(|text| one_line(text));
        note!("  step {step}, task \"{description}\" of {agent}");
        note!("    {}", hanging(&task.failure().as_ref().map(failure).unwrap_or_default(), 6));
    }
    Ok(())
}

/// The code and the message, then a line for each detail, such as what the agent said.
pub(crate) fn failure(failure: &Failure) -> String {
    let details =
        failure.details.iter().map(|(name, detail)| format!("\n{name}: {}", value(detail)));
    format!("{}: {}{}", failure.code, failure.message, String::from_iter(details))
}

/// What a person needs to see in order to answer.
pub(crate) fn question(question: &Question) -> String {
    let mut lines = vec![hanging(&question.prompt, 2)];
    let mut detail = |label: &str, text: &str| {
        if !text.is_empty() {
            lines.push(format!("  {}: {}", one_line(label), hanging(text, 4)));
        }
    };
    match &question.subject {
        Subject::Task(task) | Subject::SelfTask(task) => {
            detail("agent", &task.agent_name);
            detail("task", &task.instruction);
        }
        Subject::Route(route) => {
            detail("edge", &format!("{} -> {}", route.step_name, route.next_step));
            detail("condition", &route.condition);
            for task in route.current_results.iter() {
                detail(&task.task_description, &values(&task.outputs));
            }
        }
        Subject::Negotiation(request) => {
            let form = request.proposal.form();
            detail(&request.task.agent_name, &form.summary);
            for item in &form.statements {
                detail("states", &item.to_string());
            }
            for item in &form.fields {
                detail("needs", &item.to_string());
            }
            detail("asks", form.question.as_deref().unwrap_or_default());
        }
        Subject::InDoubt(doubt) => {
            detail("agent", &doubt.task.agent_name);
            detail("context", doubt.message.context_id.as_deref().unwrap_or_default());
            detail("message", &doubt.message.message_id);
        }
    }
    format!("Question {} in step {}: {}", question.id, one_line(&question.step), lines.join("\n"))
}

/// The options of `a2at answer` that fit the question. Without the brackets, a line pasted into a
/// shell would be a pipeline that gives the first answer.
pub(crate) fn answer_options(question: &Question) -> &'static str {
    match question.subject {
        Subject::Task(_) => "(--text TEXT | --fail)",
        Subject::SelfTask(_) => "(--done [--output JSON] | --fail)",
        Subject::Route(_) => "(--allow | --deny)",
        Subject::Negotiation(_) => "(--accept [--set NAME=VALUE] | --reject | --abort)",
        Subject::InDoubt(_) => "(--look-again | --resend | --done | --fail)",
    }
}

pub(crate) fn values(values: &[Json]) -> String {
    Vec::from_iter(values.iter().map(value)).join("\n")
}

pub(crate) fn between(start: Timestamp, end: Timestamp) -> Duration {
    let elapsed = jiff::Timestamp::from(end).duration_since(start.into());
    elapsed.try_into().unwrap_or_default()
}
