//! Rules for agents' proposals.

use a2a_files::same_word;
use a2a_t_core::Kind;
use indexmap::IndexMap;
use negotiation_t::{Answer, Form};
use workflow_engine::{CallbackError, NegotiationReply, NegotiationRequest};

use super::compiler::{Compiler, Delegate};
use super::expression::Expression;
use super::file::{ProposalDecider, ProposalRule};
use super::table::Table;
use super::tasks::names_of;
use super::template::Template;
use super::variables::Facts;
use super::{Ruling, applies};

/// Selected by step, agent, skill and kind.
#[derive(Debug, Default)]
pub(super) struct ProposalRules(pub(super) Table<4, Action>);

#[derive(Debug)]
pub(super) enum Action {
    Reply(Verdict, Box<Words>),
    Delegate(Delegate),
}

#[derive(Debug)]
pub(super) enum Verdict {
    Accept,
    Reject,
    Abort,
    Stop,
    AcceptIf(Expression),
}

impl ProposalRules {
    pub(super) fn add(&mut self, rule: &ProposalRule, compiler: &mut Compiler<'_>) {
        use ProposalDecider::{Abort, Accept, Ask, Callbacks, Model, Reject, Stop};

        let selectors = compiler.selectors([
            ("step", rule.step.as_deref()),
            ("agent", rule.agent.as_deref()),
            ("skill", rule.skill.as_deref()),
            ("kind", rule.kind.map(kind_name)),
        ]);
        let may_accept = matches!(rule.decide, None | Some(Accept));
        let may_refuse = matches!(rule.decide, None | Some(Reject | Abort | Stop));
        compiler.only_with([
            ("values", may_accept, "`decide: accept` or `cel`"),
            ("text", may_accept, "`decide: accept` or `cel`"),
            ("reason", may_refuse, "`decide: reject`, `abort`, `stop` or `cel`"),
            ("question", rule.decide == Some(Ask), "`decide: ask`"),
            ("guidance", rule.decide == Some(Model), "`decide: model`"),
        ]);
        let values = rule.values.as_ref().map(|values| compiler.templates(&["values"], values));
        let words = Box::new(Words {
            values: values.unwrap_or_default(),
            text: compiler.template("text", rule.text.as_deref()),
            reason: compiler.template("reason", rule.reason.as_deref()),
        });
        let question = compiler.template("question", rule.question.as_deref());
        let guidance = rule.guidance.clone().unwrap_or_default();
        let action = match (rule.decide, &rule.cel) {
            (None, Some(source)) => {
                let verdict = compiler.expression("cel", source).map(Verdict::AcceptIf);
                verdict.map(|verdict| Action::Reply(verdict, words))
            }
            (Some(Accept), None) => Some(Action::Reply(Verdict::Accept, words)),
            (Some(Reject), None) => Some(Action::Reply(Verdict::Reject, words)),
            (Some(Abort), None) => Some(Action::Reply(Verdict::Abort, words)),
            (Some(Stop), None) => Some(Action::Reply(Verdict::Stop, words)),
            (Some(Ask), None) => Some(Action::Delegate(Delegate::Person { question })),
            (Some(Model), None) => Some(Action::Delegate(Delegate::Model { guidance })),
            (Some(Callbacks), None) => Some(Action::Delegate(Delegate::Callbacks)),
            _ => compiler.undecided(),
        };
        compiler.add_guarded(&mut self.0, &selectors, rule.when.as_deref(), may_accept, action);
    }

    pub(super) fn rule(
        &self,
        request: &NegotiationRequest,
    ) -> Result<Ruling<'_, NegotiationReply>, CallbackError> {
        let (facts, proposal) = (Facts::Proposal(request), &request.proposal);
        let [step, agent, skill] = names_of(&request.task);
        for rule in self.0.matching([step, agent, skill, proposal.kind().map_or("", kind_name)]) {
            if !applies(rule.when.as_ref(), facts)? {
                continue;
            }
            let (verdict, words) = match &rule.action {
                Action::Delegate(delegate) => return Ok(Ruling::Delegated(delegate)),
                Action::Reply(verdict, words) => (verdict, words),
            };
            let answer = match verdict {
                Verdict::Stop => {
                    let (code, reason) = ("policy.stopped".into(), words.reason(request)?.into());
                    return Ok(Ruling::Decided(NegotiationReply::Stop { code, reason }));
                }
                Verdict::Abort => Some(Answer::Abort { reason: words.reason(request)? }),
                Verdict::Accept => words.acceptance(request)?,
                Verdict::AcceptIf(test) if test.holds(facts)? => words.acceptance(request)?,
                Verdict::Reject | Verdict::AcceptIf(_) => {
                    Some(Answer::Reject { reason: words.reason(request)? })
                }
            };
            if let Some(answer) = answer {
                return Ok(Ruling::Decided(proposal.reply(&answer)?.into()));
            }
        }
        Ok(Ruling::Uncovered)
    }
}

#[derive(Debug)]
pub(super) struct Words {
    values: IndexMap<String, Template>,
    text: Option<Template>,
    reason: Option<Template>,
}

impl Words {
    /// Discloses only the values that were asked for, and is `None` if they would not do.
    fn acceptance(&self, request: &NegotiationRequest) -> Result<Option<Answer>, CallbackError> {
        let (facts, form) = (Facts::Proposal(request), request.proposal.form());
        let mut values = IndexMap::new();
        for field in &form.fields {
            if let Some((_, value)) =
                self.values.iter().find(|(name, _)| same_word(name, &field.name))
            {
                values.insert(field.name.clone(), value.render(facts)?);
            }
        }
        Ok(acceptance(
            &form,
            values,
            self.text.as_ref().map(|text| text.render(facts)).transpose()?,
        ))
    }

    fn reason(&self, request: &NegotiationRequest) -> Result<String, CallbackError> {
        let usual = "The host's policy does not allow it.";
        let usual = request.proposal.language().pick(usual, "宿主策略不允许。");
        self.reason.as_ref().map_or(Ok(usual.into()), |it| it.render(Facts::Proposal(request)))
    }
}

/// The Accept of `form`, unless it would leave the agent without what it asked for.
pub(super) fn acceptance(
    form: &Form,
    mut values: IndexMap<String, String>,
    text: Option<String>,
) -> Option<Answer> {
    values.retain(|name, value| {
        !value.trim().is_empty() && form.fields.iter().any(|field| field.name == *name)
    });
    let text = text.filter(|text| !text.trim().is_empty());
    let in_words = text.is_some() && (form.fields.len() == 1 || !form.all_required);
    let has_enough = match form.all_required {
        true => values.len() == form.fields.len(),
        false => form.fields.is_empty() || !values.is_empty(),
    };
    (form.kind.is_some() && (has_enough || in_words)).then_some(Answer::Accept { values, text })
}

const fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Information => "information",
        Kind::Target => "target",
        Kind::Feasibility => "feasibility",
    }
}

pub(super) const KINDS: [&str; 3] =
    [kind_name(Kind::Information), kind_name(Kind::Target), kind_name(Kind::Feasibility)];
