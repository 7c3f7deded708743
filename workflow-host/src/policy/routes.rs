//! Rules for conditional edges.

use workflow_engine::{CallbackError, RouteDecision, RouteRequest};

use super::compiler::{Compiler, Delegate};
use super::expression::Expression;
use super::file::{RouteDecider, RouteRule};
use super::table::Table;
use super::template::Template;
use super::variables::Facts;
use super::{Ruling, applies};

/// Selected by source step, target and condition.
#[derive(Debug, Default)]
pub(super) struct RouteRules(pub(super) Table<3, Action>);

#[derive(Debug)]
pub(super) enum Action {
    Fixed { allowed: bool, reason: Option<Template> },
    Cel(Expression),
    Delegate(Delegate),
}

impl RouteRules {
    pub(super) fn add(&mut self, rule: &RouteRule, compiler: &mut Compiler<'_>) {
        use RouteDecider::{Allow, Ask, Callbacks, Deny, Model};

        let selectors = compiler.selectors([
            ("from", rule.from.as_deref()),
            ("to", rule.to.as_deref()),
            ("condition", rule.condition.as_deref()),
        ]);
        compiler.only_with([
            ("reason", matches!(rule.decide, Some(Allow | Deny)), "`decide: allow` or `deny`"),
            ("question", rule.decide == Some(Ask), "`decide: ask`"),
            ("guidance", rule.decide == Some(Model), "`decide: model`"),
        ]);
        let reason = compiler.template("reason", rule.reason.as_deref());
        let question = compiler.template("question", rule.question.as_deref());
        let guidance = rule.guidance.clone().unwrap_or_default();
        let action = match (rule.decide, &rule.cel) {
            (None, Some(source)) => compiler.expression("cel", source).map(Action::Cel),
            (Some(Allow), None) => Some(Action::Fixed { allowed: true, reason }),
            (Some(Deny), None) => Some(Action::Fixed { allowed: false, reason }),
            (Some(Ask), None) => Some(Action::Delegate(Delegate::Person { question })),
            (Some(Model), None) => Some(Action::Delegate(Delegate::Model { guidance })),
            (Some(Callbacks), None) => Some(Action::Delegate(Delegate::Callbacks)),
            _ => compiler.undecided(),
        };
        compiler.add_guarded(&mut self.0, &selectors, rule.when.as_deref(), false, action);
    }

    pub(super) fn rule(
        &self,
        request: &RouteRequest,
    ) -> Result<Ruling<'_, RouteDecision>, CallbackError> {
        let facts = Facts::Route(request);
        for rule in self.0.matching([&request.step_name, &request.next_step, &request.condition]) {
            if !applies(rule.when.as_ref(), facts)? {
                continue;
            }
            let (allowed, reason) = match &rule.action {
                Action::Delegate(delegate) => return Ok(Ruling::Delegated(delegate)),
                Action::Fixed { allowed, reason: Some(reason) } => {
                    (*allowed, reason.render(facts)?)
                }
                Action::Fixed { allowed, reason: None } => {
                    (*allowed, format!("route rule {} of the policy", rule.number + 1))
                }
                Action::Cel(expression) => {
                    let holds = expression.holds(facts)?;
                    (holds, format!("`{}` is {holds}", expression.source()))
                }
            };
            return Ok(Ruling::Decided(RouteDecision { allowed, reason: reason.into() }));
        }
        Ok(Ruling::Uncovered)
    }
}
