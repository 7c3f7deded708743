//! From a proposal to a form, and from the filled form to the reply.

use a2a_t_core::{Error, NegotiationContent};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Item, Kind, Prompt, Proposal, Propose, Reply};

/// A decision on a proposal. It holds no id, round or type, so it cannot get them wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Answer {
    /// Agrees. A request for information needs at least one value.
    Accept {
        /// A value for each field of the [`Form`], by its name. Blank ones are left out.
        #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
        values: IndexMap<String, String>,
        /// Words to go with them. Alone, they are the value of a form's only field.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    },
    /// Declines. The agent may propose again, go on without, or give up.
    Reject {
        /// Why.
        reason: String,
    },
    /// Tells the agent that the negotiation is over. The task fails.
    Abort {
        /// Why.
        reason: String,
    },
}

/// A proposal laid out for a person. Every text in it is the agent's: show it as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    /// What is being negotiated. Without it the proposal can only be aborted.
    pub kind: Option<Kind>,
    /// What the proposal is about, or its whole text if that follows no template.
    pub summary: String,
    /// What the agent states.
    pub statements: Vec<Item>,
    /// What the agent wants filled in, each with its hint as the value.
    pub fields: Vec<Item>,
    /// Whether the agent needs every field rather than any one.
    pub all_required: bool,
    /// The agent's request for a go-ahead.
    pub question: Option<String>,
}

impl Proposal {
    /// Lays the proposal out for a terminal or a web page.
    pub fn form(&self) -> Form {
        let form = Form { kind: self.kind(), ..Form::default() };
        match self.content() {
            Ok(Propose::Information { items, relationship }) => Form {
                summary: self
                    .language()
                    .pick("The agent needs more information.", "智能体需要补充信息。")
                    .into(),
                all_required: items.len() == 1
                    || relationship.is_some_and(|stated| stated.eq_ignore_ascii_case("AND")),
                fields: items,
                ..form
            },
            Ok(Propose::Target { description, understanding, clarify, alignment, confirm }) => {
                Form {
                    summary: description,
                    statements: [understanding, alignment].concat(),
                    fields: clarify,
                    question: confirm,
                    ..form
                }
            }
            Ok(Propose::Feasibility { description, evaluate, alternative, confirm }) => Form {
                summary: description,
                statements: [evaluate, alternative].concat(),
                question: confirm,
                ..form
            },
            Err(_) => Form { summary: self.text().to_owned(), ..form },
        }
    }

    /// The reply that says `answer`, with this proposal's id, round, type and language.
    ///
    /// # Errors
    ///
    /// When the answer is empty, too long or would forge a section, and when an Accept or Reject
    /// is asked of a proposal whose type is unknown.
    pub fn reply(&self, answer: &Answer) -> Result<Prompt, Error> {
        let content = match answer {
            Answer::Accept { values, text } => {
                NegotiationContent::Accept(self.agreement(values, text.as_deref())?)
            }
            Answer::Reject { reason } => NegotiationContent::Reject(self.refusal(reason)?),
            Answer::Abort { reason } => NegotiationContent::Abort(reason.clone()),
        };
        content.render(self.context(), self.language())
    }

    /// Accepts, with a value for each name.
    pub fn accept(
        &self,
        values: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Prompt, Error> {
        let values = values.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        self.reply(&Answer::Accept { values, text: None })
    }

    /// Accepts in words.
    pub fn confirm(&self, text: impl Into<String>) -> Result<Prompt, Error> {
        self.reply(&Answer::Accept { values: IndexMap::new(), text: Some(text.into()) })
    }

    /// Declines.
    pub fn reject(&self, reason: impl Into<String>) -> Result<Prompt, Error> {
        self.reply(&Answer::Reject { reason: reason.into() })
    }

    /// Ends the negotiation, and with it the task.
    pub fn abort(&self, reason: impl Into<String>) -> Result<Prompt, Error> {
        self.reply(&Answer::Abort { reason: reason.into() })
    }

    fn agreement(
        &self,
        values: &IndexMap<String, String>,
        text: Option<&str>,
    ) -> Result<Reply, Error> {
        let language = self.language();
        let text = text.filter(|text| !text.trim().is_empty());
        let items = values.iter().map(|(name, value)| Item::new(name, value));
        let mut items: Vec<_> = items.filter(|item| item.filled().is_some()).collect();
        let in_words = |items: &[Item]| {
            let opening =
                text.unwrap_or(language.pick("Agreed. Please proceed.", "同意，请继续执行。"));
            items.iter().fold(opening.to_owned(), |words, item| words + &format!("\n- {item}"))
        };
        Ok(match self.known_kind()? {
            Kind::Target => Reply::Target(in_words(&items)),
            Kind::Feasibility => Reply::Feasibility(in_words(&items)),
            Kind::Information => {
                if let Some(text) = text {
                    items.push(match self.form().fields.as_slice() {
                        [only] if items.is_empty() => Item::new(&only.name, text),
                        _ => Item::new(language.pick("Note", "说明"), text),
                    });
                }
                Reply::Information(items)
            }
        })
    }

    fn refusal(&self, reason: &str) -> Result<Reply, Error> {
        Ok(match self.known_kind()? {
            Kind::Target => Reply::Target(reason.to_owned()),
            Kind::Feasibility => Reply::Feasibility(reason.to_owned()),
            Kind::Information => {
                let asked = self.form().fields.into_iter();
                let mut items: Vec<_> = asked.map(|field| Item::new(field.name, reason)).collect();
                if items.is_empty() {
                    items.push(Item::new(self.language().pick("Reason", "原因"), reason));
                }
                Reply::Information(items)
            }
        })
    }
}
