//! The six built-in templates that have slots. Headings, labels and order are the wire's.

use super::wording::{self, Both, Wording};
use super::{Files, Scenario, Slot, Source};
use crate::{Language, TemplateUri};

/// The built-in templates of Task-T, Notification-T and Authorization-T.
///
/// The other seven, of Negotiation-T, are chosen by [`NegotiationContent`](crate::NegotiationContent).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Task: save energy in the radio access network of an area.
    EnergySaving,
    /// Task: diagnose a complaint about a transport private line.
    PrivateLineComplaint,
    /// Task: make the backup batteries of radio sites last longer.
    BatteryEndurance,
    /// Subscription: network incidents.
    IncidentSubscription,
    /// Subscription: service recovery events.
    ServiceRecovery,
    /// Authorization: add, modify, delete or query pre-approved operations.
    AuthorizationPolicy,
}

impl Builtin {
    /// All six.
    pub const ALL: [Self; 6] = [
        Self::EnergySaving,
        Self::PrivateLineComplaint,
        Self::BatteryEndurance,
        Self::IncidentSubscription,
        Self::ServiceRecovery,
        Self::AuthorizationPolicy,
    ];

    /// Its name on the wire.
    pub fn uri(self) -> TemplateUri {
        TemplateUri::known(match self {
            Self::EnergySaving => "Task-T/network-layer/ran-energy-saving/v1",
            Self::PrivateLineComplaint => "Task-T/network-layer/private-line-complaint/v1",
            Self::BatteryEndurance => {
                "Task-T/network-layer/ran-intelligent-backup-battery-endurance/v1"
            }
            Self::IncidentSubscription => "Notification-T/network-layer/subscribe-incident/v1",
            Self::ServiceRecovery => "Notification-T/network-layer/service-recovery/v1",
            Self::AuthorizationPolicy => "Authorization-T/authorization-policy-management/v1",
        })
    }

    fn wording(self) -> &'static Wording {
        match self {
            Self::EnergySaving => &wording::ENERGY_SAVING,
            Self::PrivateLineComplaint => &wording::PRIVATE_LINE_COMPLAINT,
            Self::BatteryEndurance => &wording::BATTERY_ENDURANCE,
            Self::IncidentSubscription => &wording::INCIDENT_SUBSCRIPTION,
            Self::ServiceRecovery => &wording::SERVICE_RECOVERY,
            Self::AuthorizationPolicy => &wording::AUTHORIZATION_POLICY,
        }
    }
}

/// What a section holds.
pub(super) enum Body {
    /// A slot that needs a value, and what the value should say.
    Required(Both),
    /// A slot that may be blank, and what the value should say.
    Optional(Both),
    /// The same words in every prompt.
    Fixed(Both),
}

pub(super) fn files() -> Files {
    let mut files = Files::default();
    for (builtin, language) in
        Builtin::ALL.into_iter().flat_map(|it| Language::ALL.map(|l| (it, l)))
    {
        let (uri, wording) = (builtin.uri(), builtin.wording());
        let pick = |(english, chinese): Both| language.pick(english, chinese);
        let (mut sections, mut slots) = (Vec::new(), Vec::new());
        for (heading, body) in wording.sections {
            let heading = pick(*heading);
            let text = match body {
                Body::Fixed(text) => pick(*text).to_owned(),
                Body::Required(hint) | Body::Optional(hint) => {
                    let name = slot_name(heading);
                    let placeholder = format!("{{{{{name}}}}}");
                    let (required, hint) = (matches!(body, Body::Required(_)), pick(*hint));
                    slots.push(Slot {
                        name,
                        required,
                        description: Some(hint.into()),
                        ..Slot::default()
                    });
                    placeholder
                }
            };
            sections.push(format!("## {heading}\n{text}\n"));
        }
        files.scenarios.entry(language).or_default().push(Scenario {
            scenario_code: uri.to_string(),
            scenario_name: pick(wording.name).into(),
            description: pick(wording.description).into(),
            example: pick(wording.example).into(),
        });
        let origin = format!("the built-in template {uri}");
        let source = Source { text: sections.join("\n"), origin, is_builtin: true };
        files.sources.insert((uri.clone(), language), source);
        files.slots.insert((uri, language), slots);
    }
    files
}

/// `Task Object` is the slot `task_object`, and `任务对象(Task Object)` is `任务对象`.
fn slot_name(heading: &str) -> String {
    heading.split('(').next().unwrap_or(heading).to_lowercase().replace(' ', "_")
}
