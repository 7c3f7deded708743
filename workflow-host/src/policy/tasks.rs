//! Rules for what tasks send and return, and for their timeouts and retries.

use std::sync::Arc;
use std::time::Duration;

use a2a_files::{Period, Problem};
use a2a_spec::Part;
use workflow_engine::psop::{Step, Subtask};
use workflow_engine::{CallbackError, MessageContent, Retry, TaskOptions, TaskRequest};

use super::compiler::Compiler;
use super::file::{RetryRule, TaskDecider, TaskRule};
use super::table::Table;
use super::task_t::{Prompts, TaskPrompt};
use super::template::{JsonTemplate, Template};
use super::variables::Facts;

/// One table for each setting, selected by step, agent and skill.
#[derive(Debug, Default)]
pub(super) struct TaskRules {
    pub(super) content: Table<3, Source<Content>>,
    pub(super) outputs: Table<3, Source<Vec<JsonTemplate>>>,
    pub(super) negotiate: Table<3, bool>,
    pub(super) timeouts: Table<3, Duration>,
    pub(super) retries: Table<3, Retry>,
}

impl TaskRules {
    pub(super) fn add(&mut self, rule: &TaskRule, prompts: &Prompts, compiler: &mut Compiler<'_>) {
        let selectors = compiler.selectors([
            ("step", rule.step.as_deref()),
            ("agent", rule.agent.as_deref()),
            ("skill", rule.skill.as_deref()),
        ]);
        let is_own = rule.decide.is_none();
        compiler.only_with(
            ["text", "data", "task_t", "outputs"].map(|key| (key, is_own, "no `decide`")),
        );
        compiler.only_with([("question", rule.decide == Some(TaskDecider::Ask), "`decide: ask`")]);

        let question = compiler.template("question", rule.question.as_deref()).map(Arc::new);
        let (content, outputs) = match rule.decide {
            Some(decider) => {
                (Some(Source::of(decider, &question)), Some(Source::of(decider, &question)))
            }
            None => {
                let outputs = rule.outputs.as_ref().map(|outputs| {
                    outputs
                        .iter()
                        .filter_map(|json| compiler.json_template("outputs", json))
                        .collect()
                });
                (
                    Content::compile(rule, prompts, compiler).map(Source::Own),
                    outputs.map(Source::Own),
                )
            }
        };
        if rule.timeout.is_some_and(|timeout| timeout.get().is_zero()) {
            let problem = Problem::new("invalid_value", "no task can finish in no time");
            compiler.report("timeout", problem.with_fix("give a longer time, or remove `timeout`"));
        }
        compiler.add(&mut self.content, &selectors, content);
        compiler.add(&mut self.outputs, &selectors, outputs);
        compiler.add(&mut self.negotiate, &selectors, rule.negotiate);
        compiler.add(&mut self.timeouts, &selectors, rule.timeout.map(Period::get));
        compiler.add(&mut self.retries, &selectors, rule.retry.as_ref().map(retry));
    }

    pub(super) fn options(&self, step: &Step, subtask: &Subtask) -> TaskOptions {
        let names = names_in(step, subtask);
        TaskOptions {
            timeout: self.timeouts.first(names).copied(),
            retry: self.retries.first(names).copied(),
        }
    }
}

pub(super) fn names_in<'a>(step: &'a Step, subtask: &'a Subtask) -> [&'a str; 3] {
    [&step.name, &subtask.agent, &subtask.skill]
}

pub(super) fn names_of(request: &TaskRequest) -> [&str; 3] {
    [&request.step_name, &request.agent_name, &request.skill]
}

/// Where a task's content or outputs come from.
#[derive(Debug)]
pub(super) enum Source<T> {
    Own(T),
    Default,
    Person { question: Option<Arc<Template>> },
    Callbacks,
}

impl<T> Source<T> {
    fn of(decider: TaskDecider, question: &Option<Arc<Template>>) -> Self {
        match decider {
            TaskDecider::Default => Self::Default,
            TaskDecider::Ask => Self::Person { question: question.clone() },
            TaskDecider::Callbacks => Self::Callbacks,
        }
    }
}

#[derive(Debug)]
pub(super) struct Content {
    text: Option<Template>,
    data: Option<JsonTemplate>,
    pub(super) prompt: Option<TaskPrompt>,
}

impl Content {
    fn compile(rule: &TaskRule, prompts: &Prompts, compiler: &mut Compiler<'_>) -> Option<Self> {
        let text = compiler.template("text", rule.text.as_deref());
        let data = rule.data.as_ref().and_then(|data| compiler.json_template("data", data));
        let prompt = rule.task_t.as_ref().and_then(|it| TaskPrompt::compile(it, prompts, compiler));
        (text.is_some() || data.is_some() || prompt.is_some()).then_some(Self {
            text,
            data,
            prompt,
        })
    }

    pub(super) fn render(&self, request: &TaskRequest) -> Result<MessageContent, CallbackError> {
        let facts = Facts::Task(request);
        let text = self.text.iter().map(|text| text.render(facts).map(Part::text));
        let data = self.data.iter().map(|data| data.render(facts).map(Part::data));
        let parts: Vec<_> = text.chain(data).collect::<Result<_, _>>()?;
        let Some(prompt) = &self.prompt else { return Ok(MessageContent::parts(parts)) };
        let content = MessageContent::from(prompt.render(request)?);
        Ok(if parts.is_empty() { content } else { MessageContent { parts, ..content } })
    }
}

fn retry(rule: &RetryRule) -> Retry {
    let usual = Retry::default();
    let backoff = rule.backoff.map_or(usual.backoff, Period::get);
    Retry {
        attempts: rule.attempts.map_or(usual.attempts, u32::from),
        backoff,
        max_backoff: rule.max_backoff.map_or(usual.max_backoff.max(backoff), Period::get),
        safe_to_repeat: rule.safe_to_repeat,
    }
}
