//! What negotiation messages say, as types.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Item, Performative, TemplateUri};

/// The content of one negotiation message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum NegotiationContent {
    /// The agent's question.
    Propose(Propose),
    /// The host's agreement.
    Accept(Reply),
    /// The host's refusal.
    Reject(Reply),
    /// The end of the negotiation, and why.
    Abort(String),
}

impl NegotiationContent {
    /// What a message with this content does.
    pub fn performative(&self) -> Performative {
        match self {
            Self::Propose(_) => Performative::Propose,
            Self::Accept(_) => Performative::Accept,
            Self::Reject(_) => Performative::Reject,
            Self::Abort(_) => Performative::Abort,
        }
    }

    /// What is being negotiated. An Abort does not say.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Propose(propose) => Some(propose.kind()),
            Self::Accept(reply) | Self::Reject(reply) => Some(reply.kind()),
            Self::Abort(_) => None,
        }
    }

    /// The one template for this content.
    pub fn template(&self) -> TemplateUri {
        TemplateUri::known(template_of(self.kind(), self.performative()))
    }
}

/// What an agent asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Propose {
    /// Data is missing.
    Information {
        /// What is needed, each with an optional hint as its value.
        items: Vec<Item>,
        /// `AND` if all items are needed. Otherwise any one will do.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        relationship: Option<String>,
    },
    /// The intent is unclear.
    Target {
        /// What the proposal is about.
        description: String,
        /// How the agent reads the request. Only round 1 carries it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        understanding: Vec<Item>,
        /// The open questions.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        clarify: Vec<Item>,
        /// What earlier rounds settled. Only later rounds carry it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        alignment: Vec<Item>,
        /// Asks whether to proceed. It excludes the three lists.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        confirm: Option<String>,
    },
    /// It may not be possible. Exactly one of the last three fields is filled.
    Feasibility {
        /// What the proposal is about.
        description: String,
        /// What the host is asked to assess.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        evaluate: Vec<Item>,
        /// Why the request cannot be met, and what can be done instead.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        alternative: Vec<Item>,
        /// Asks whether to proceed with what was found feasible.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        confirm: Option<String>,
    },
}

impl Propose {
    /// Asks for all of `items`.
    pub fn information(items: impl IntoIterator<Item = Item>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let relationship = (items.len() > 1).then(|| "AND".to_owned());
        Self::Information { items, relationship }
    }

    /// What is being negotiated.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Information { .. } => Kind::Information,
            Self::Target { .. } => Kind::Target,
            Self::Feasibility { .. } => Kind::Feasibility,
        }
    }
}

/// What an Accept or a Reject says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Reply {
    /// The values, or for each item why it is withheld.
    Information(Vec<Item>),
    /// The confirmed intent, or why it is refused.
    Target(String),
    /// The outcome of the assessment.
    Feasibility(String),
}

impl Reply {
    /// What is being negotiated.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Information(_) => Kind::Information,
            Self::Target(_) => Kind::Target,
            Self::Feasibility(_) => Kind::Feasibility,
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Information(items) => {
                f.write_str(&items.iter().map(Item::to_string).collect::<Vec<_>>().join("; "))
            }
            Self::Target(text) | Self::Feasibility(text) => f.write_str(text),
        }
    }
}

/// What is being negotiated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    /// Missing data.
    Information,
    /// An unclear intent.
    Target,
    /// Whether it can be done.
    Feasibility,
}

impl Kind {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Information, Self::Target, Self::Feasibility];

    /// The kind that a negotiation template is for. The Abort template has none.
    pub fn of_template(template: &TemplateUri) -> Option<Self> {
        Self::ALL.into_iter().find(|&kind| {
            [Performative::Propose, Performative::Accept]
                .into_iter()
                .any(|performative| template_of(Some(kind), performative) == template.as_str())
        })
    }

    /// The kind of a message, whose template must be one for its performative.
    pub(crate) fn for_message(
        template: &TemplateUri,
        performative: Performative,
    ) -> Result<Option<Self>, Error> {
        let kind = Self::of_template(template);
        let kind_fits = kind.is_none() == (performative == Performative::Abort);
        if kind_fits && template_of(kind, performative) == template.as_str() {
            Ok(kind)
        } else {
            let template = template.as_str();
            Err(Error::invalid_input(format!("{template:?} is not a template for {performative}")))
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Information => "information",
            Self::Target => "target",
            Self::Feasibility => "feasibility",
        })
    }
}

fn template_of(kind: Option<Kind>, performative: Performative) -> &'static str {
    match (kind, performative == Performative::Propose) {
        (Some(Kind::Information), true) => "Negotiation-T/information-negotiation/propose/v1",
        (Some(Kind::Information), _) => "Negotiation-T/information-negotiation/accept-reject/v1",
        (Some(Kind::Target), true) => "Negotiation-T/target-negotiation/propose/v1",
        (Some(Kind::Target), _) => "Negotiation-T/target-negotiation/accept-reject/v1",
        (Some(Kind::Feasibility), true) => "Negotiation-T/feasibility-negotiation/propose/v1",
        (Some(Kind::Feasibility), _) => "Negotiation-T/feasibility-negotiation/accept-reject/v1",
        (None, _) => "Negotiation-T/common/abort/v1",
    }
}
