//! One scripted agent and its card.

use a2a_files::{Problem, path, same_word};
use a2a_spec::{AgentCard, AgentSkill};
use negotiation_t::{Extension, Language};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Rule, Step, step};

/// An agent that plays the steps of the first rule to match a message, or else its own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockAgent {
    /// The name in its card.
    pub(crate) name: String,
    /// The description in its card.
    description: Option<String>,
    /// The ids of its skills.
    skills: Vec<String>,
    /// The extensions that it declares: URIs, or A2A-T's names such as `Task-T`. An agent that
    /// proposes declares Negotiation-T by itself.
    extensions: Vec<String>,
    /// Whether it streams, which it does unless its card says otherwise.
    streaming: Option<bool>,
    /// Which webhooks it accepts.
    pub(crate) webhooks: Webhooks,
    /// The language of its proposals.
    pub(crate) language: Language,
    /// A card to start from, for what the other keys cannot say.
    card: Option<AgentCard>,
    /// Tried in order for each message that starts a task.
    pub(crate) rules: Vec<Rule>,
    /// What it does when no rule matches. Without any steps, it echoes.
    pub(crate) steps: Vec<Step>,
}

/// Which webhooks a mock agent accepts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Webhooks {
    /// None.
    #[default]
    None,
    /// Those at public addresses.
    Public,
    /// Those at `localhost`, `127.0.0.1` and `[::1]` too.
    Loopback,
}

impl MockAgent {
    /// An agent that echoes.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds a skill to its card.
    #[must_use]
    pub fn skill(mut self, id: impl Into<String>) -> Self {
        self.skills.push(id.into());
        self
    }

    /// Declares an extension in its card, by URI or by one of A2A-T's names, such as `Task-T`.
    #[must_use]
    pub fn extension(mut self, uri: impl Into<String>) -> Self {
        self.extensions.push(uri.into());
        self
    }

    /// Sets whether it streams.
    #[must_use]
    pub fn streaming(self, streaming: bool) -> Self {
        Self { streaming: Some(streaming), ..self }
    }

    /// Sets which webhooks it accepts.
    #[must_use]
    pub fn webhooks(self, webhooks: Webhooks) -> Self {
        Self { webhooks, ..self }
    }

    /// Sets the language of its proposals.
    #[must_use]
    pub fn language(self, language: Language) -> Self {
        Self { language, ..self }
    }

    /// Starts its card from this one, but for the name, the addresses and the signatures.
    #[must_use]
    pub fn card(self, card: AgentCard) -> Self {
        Self { card: Some(card), ..self }
    }

    /// Adds a rule, tried after those before it.
    #[must_use]
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Sets what it does when no rule matches.
    #[must_use]
    pub fn steps(self, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..self }
    }

    pub(crate) fn to_card(&self) -> AgentCard {
        let plain = AgentCard::new(&self.name, "A scripted agent");
        let mut card = self.card.clone().unwrap_or_else(|| plain.clone());
        card.name = plain.name;
        card.supported_interfaces.clear();
        card.signatures.clear();
        if let Some(description) = &self.description {
            card.description.clone_from(description);
        }
        for (field, usual) in
            [(&mut card.description, plain.description), (&mut card.version, plain.version)]
        {
            if field.is_empty() {
                *field = usual;
            }
        }
        card.capabilities.streaming = self.streaming.or(card.capabilities.streaming).or(Some(true));
        card.skills.extend(self.skills.iter().map(|id| AgentSkill::new(id, id)));
        card =
            self.extensions.iter().map(|name| uri_of(name)).fold(card, AgentCard::with_extension);
        let mut steps = self.rules.iter().flat_map(|rule| &rule.steps).chain(&self.steps);
        if steps.any(|step| step.proposal().is_some()) && !Extension::Negotiation.declared_by(&card)
        {
            card = card.with_extension(Extension::Negotiation.uri());
        }
        card
    }

    /// With paths that start at the agent.
    pub(super) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (index, name) in self.extensions.iter().enumerate() {
            if !uri_of(name).contains(':') {
                let known = Extension::ALL.map(|extension| extension.to_string());
                let problem = Problem::new("unknown_extension", format!("`{name}` is not a URI"));
                let problem = problem.suggesting(name, known.iter().map(String::as_str));
                problems.push(problem.at(path!["extensions", index]));
            }
        }
        let card = self.to_card();
        let skills = || card.skills.iter().map(|skill| &*skill.id);
        for (index, rule) in self.rules.iter().enumerate() {
            if let Some(skill) = rule.skill()
                && !card.skills.is_empty()
                && skills().all(|known| known != skill)
            {
                let message = format!("`{}` has no skill `{skill}`", self.name);
                let problem = Problem::new("unknown_skill", message).suggesting(skill, skills());
                problems.push(problem.at(path!["rules", index, "when", "skill"]));
            }
            let of_steps = step::problems(&rule.steps, self.language);
            problems.extend(of_steps.map(|(at, it)| it.at(path!["rules", index, "steps", at])));
        }
        let of_steps = step::problems(&self.steps, self.language);
        problems.extend(of_steps.map(|(at, problem)| problem.at(path!["steps", at])));
        problems
    }
}

fn uri_of(name: &str) -> &str {
    let named = Extension::ALL.into_iter().find(|it| same_word(&it.to_string(), name));
    named.map_or(name, |extension| extension.uri())
}
