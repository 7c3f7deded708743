//! The control point that follows a policy.

use std::fmt;

use a2a_files::{Problem, Problems};
use a2a_spec::AgentCard;
use a2a_t_core::llm::Model;
use async_trait::async_trait;
use workflow_engine::psop::{Step, Subtask};
use workflow_engine::{
    CallbackError, ControlPoint, MessageContent, NegotiationReply, NegotiationRequest,
    RouteDecision, RouteRequest, TaskOptions, TaskRequest, TaskResult,
};

use super::compiler::Delegate;
use super::tasks::{Source, names_of};
use super::template::Template;
use super::variables::Facts;
use super::{Policy, Ruling, model};
use crate::DefaultControl;
use crate::default_control::{default_content, offering, proposal_question, route_question};

/// A control point that follows a [`Policy`].
///
/// What no rule covers goes to the callbacks, if there are any, and what they do not implement is
/// treated as by [`DefaultControl`]: conditions and proposals are asked, never assumed.
pub struct PolicyControl {
    policy: Policy,
    default: DefaultControl,
    callbacks: Option<Box<dyn ControlPoint>>,
    model: Option<Model>,
}

impl PolicyControl {
    /// For the agents of these cards.
    pub fn builder<'a>(
        policy: Policy,
        cards: impl IntoIterator<Item = &'a AgentCard>,
    ) -> PolicyControlBuilder {
        let default = DefaultControl::new(cards);
        PolicyControlBuilder(Self { policy, default, callbacks: None, model: None })
    }

    fn callbacks(&self) -> &dyn ControlPoint {
        self.callbacks.as_deref().unwrap_or(&NoCallbacks)
    }

    fn model(&self) -> Result<&Model, CallbackError> {
        self.model.as_ref().ok_or(CallbackError::Missing)
    }
}

#[async_trait]
impl ControlPoint for PolicyControl {
    async fn on_task(&self, request: TaskRequest) -> Result<MessageContent, CallbackError> {
        let (rules, names) = (&self.policy.0.tasks, names_of(&request));
        let content = match rules.content.first(names) {
            Some(Source::Own(content)) => content.render(&request)?,
            Some(Source::Default) => default_content(&request)?,
            Some(Source::Person { question }) => {
                let TaskRequest { agent_name, instruction, .. } = &request;
                let usual = format!("What should be sent to {agent_name} for: {instruction}");
                return ask(question.as_deref(), Facts::Task(&request), usual);
            }
            Some(Source::Callbacks) => return self.callbacks().on_task(request).await,
            None => match self.callbacks().on_task(request.clone()).await {
                Err(CallbackError::Missing) => default_content(&request)?,
                answered => return answered,
            },
        };
        let negotiates = rules.negotiate.first(names).copied();
        Ok(offering(content, negotiates.unwrap_or(self.default.negotiates(&request.agent_name))))
    }

    async fn on_self_task(&self, request: TaskRequest) -> Result<TaskResult, CallbackError> {
        let facts = Facts::Task(&request);
        match self.policy.0.tasks.outputs.first(names_of(&request)) {
            Some(Source::Own(outputs)) => {
                let outputs = outputs.iter().map(|output| output.render(facts));
                outputs.collect::<Result<Vec<_>, _>>().map(TaskResult::success)
            }
            Some(Source::Default) => self.default.on_self_task(request).await,
            Some(Source::Person { question }) => ask(
                question.as_deref(),
                facts,
                format!("What is the result of: {}", request.instruction),
            ),
            Some(Source::Callbacks) => self.callbacks().on_self_task(request).await,
            None => match self.callbacks().on_self_task(request.clone()).await {
                Err(CallbackError::Missing) => self.default.on_self_task(request).await,
                answered => answered,
            },
        }
    }

    async fn on_route(&self, request: RouteRequest) -> Result<RouteDecision, CallbackError> {
        match self.policy.0.routes.rule(&request)? {
            Ruling::Decided(decision) => Ok(decision),
            Ruling::Delegated(Delegate::Person { question }) => {
                ask(question.as_ref(), Facts::Route(&request), route_question(&request))
            }
            Ruling::Delegated(Delegate::Model { guidance }) => {
                model::route(self.model()?, guidance, &request).await
            }
            Ruling::Delegated(Delegate::Callbacks) => self.callbacks().on_route(request).await,
            Ruling::Uncovered => match self.callbacks().on_route(request.clone()).await {
                Err(CallbackError::Missing) => self.default.on_route(request).await,
                answered => answered,
            },
        }
    }

    async fn on_negotiation(
        &self,
        request: NegotiationRequest,
    ) -> Result<NegotiationReply, CallbackError> {
        match self.policy.0.proposals.rule(&request)? {
            Ruling::Decided(reply) => Ok(reply),
            Ruling::Delegated(Delegate::Person { question }) => {
                ask(question.as_ref(), Facts::Proposal(&request), proposal_question(&request))
            }
            Ruling::Delegated(Delegate::Model { guidance }) => {
                model::proposal(self.model()?, guidance, &request).await
            }
            Ruling::Delegated(Delegate::Callbacks) => {
                self.callbacks().on_negotiation(request).await
            }
            Ruling::Uncovered => match self.callbacks().on_negotiation(request.clone()).await {
                Err(CallbackError::Missing) => self.default.on_negotiation(request).await,
                answered => answered,
            },
        }
    }

    fn task_options(&self, step: &Step, subtask: &Subtask) -> TaskOptions {
        let own = self.policy.0.tasks.options(step, subtask);
        let theirs = self.callbacks().task_options(step, subtask);
        TaskOptions { timeout: own.timeout.or(theirs.timeout), retry: own.retry.or(theirs.retry) }
    }
}

impl fmt::Debug for PolicyControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PolicyControl").field("policy", &self.policy).finish_non_exhaustive()
    }
}

/// Supplies what a policy's rules hand decisions to.
#[derive(Debug)]
pub struct PolicyControlBuilder(PolicyControl);

impl PolicyControlBuilder {
    /// Takes the rules that say `decide: callbacks`, and what no rule covers.
    #[must_use]
    pub fn callbacks(mut self, callbacks: impl ControlPoint) -> Self {
        self.0.callbacks = Some(Box::new(callbacks));
        self
    }

    /// Takes the rules that say `decide: model`.
    #[must_use]
    pub fn model(mut self, model: Model) -> Self {
        self.0.model = Some(model);
        self
    }

    /// Fails if a rule needs callbacks or a model that was not supplied.
    pub fn build(self) -> Result<PolicyControl, Problems> {
        let Self(control) = self;
        let policy = &control.policy.0;
        let needs = [
            (&policy.needs_callbacks, control.callbacks.is_some(), "no_callbacks", "callback host"),
            (&policy.needs_model, control.model.is_some(), "no_model", "language model"),
        ];
        let unmet = needs.into_iter().filter_map(|(rule, is_met, code, what)| {
            let problem =
                Problem::new(code, format!("this rule needs a {what}, and there is none"));
            let problem = problem.with_fix("supply one, or decide another way");
            rule.clone().filter(|_| !is_met).map(|rule| problem.at(rule))
        });
        let problems = policy.document.root().locate(unmet.collect());
        problems.or(control)
    }
}

struct NoCallbacks;

impl ControlPoint for NoCallbacks {}

fn ask<T>(
    question: Option<&Template>,
    facts: Facts<'_>,
    usual: String,
) -> Result<T, CallbackError> {
    Err(CallbackError::ask(question.map_or(Ok(usual), |question| question.render(facts))?))
}
