//! Coded errors with facts.

use std::fmt;

/// Why content could not be made or read: a [`Code`] for programs, a sentence for people, and the
/// facts that the sentence was made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Inner {
    code: Code,
    message: String,
    facts: Vec<(String, String)>,
    details: Vec<Error>,
}

impl Error {
    /// An error without facts or details.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Inner { code, message, facts: Vec::new(), details: Vec::new() }))
    }

    /// Adds a fact.
    #[must_use]
    pub fn with_fact(mut self, name: impl Into<String>, value: impl fmt::Display) -> Self {
        self.0.facts.push((name.into(), value.to_string()));
        self
    }

    /// Adds the single findings that this error sums up.
    #[must_use]
    pub fn with_details(mut self, details: impl IntoIterator<Item = Self>) -> Self {
        self.0.details.extend(details);
        self
    }

    /// What went wrong.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// The cause in words.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The fact of this name.
    pub fn fact(&self, name: &str) -> Option<&str> {
        self.facts().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// Every fact, as name and value.
    pub fn facts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.facts.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The single findings, in order.
    pub fn details(&self) -> &[Self] {
        &self.0.details
    }

    /// An error whose `reason` fact is its sentence.
    pub(crate) fn because(code: Code, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::new(code, &reason).with_fact("reason", reason)
    }

    /// An error that says what all its `details` say.
    pub(crate) fn summing_up(code: Code, details: Vec<Self>) -> Self {
        let sentences: Vec<_> = details.iter().map(Self::message).collect();
        Self::new(code, sentences.join("; ")).with_details(details)
    }

    pub(crate) fn invalid_input(reason: impl Into<String>) -> Self {
        Self::because(Code::NegotiationInvalidInput, reason)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.0.message, self.0.code)
    }
}

impl std::error::Error for Error {}

macro_rules! codes {
    ($($(#[$doc:meta])* $code:ident = $name:literal,)*) => {
        /// The error catalogue that A2A-T libraries share. Codes never travel on the wire.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* $code,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$code),*];

            /// The code as `family.name`.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$code => $name,)* }
            }
        }
    };
}

codes! {
    /// No template has this URI in this language.
    TemplateNotFound = "template.not_found",
    /// The template's placeholders are broken.
    TemplateRenderFailed = "template.render_failed",
    /// A template file cannot be read.
    TemplateLoadFailed = "template.load_failed",
    /// The template has no slot file.
    SlotSchemaNotFound = "slot.schema_not_found",
    /// A required slot is blank.
    SlotNotProvided = "slot.not_provided",
    /// A value is outside what its slot allows.
    SlotConstraintViolated = "slot.constraint_violated",
    /// A value contradicts another.
    SlotSemanticConflict = "slot.semantic_conflict",
    /// A value is not in the text it was taken from.
    SlotFabricatedValue = "slot.fabricated_value",
    /// A value belongs to another scenario.
    SlotCrossScenarioPollution = "slot.cross_scenario_pollution",
    /// The text is too vague to support a value.
    SlotInsufficientGrounding = "slot.insufficient_grounding",
    /// A value breaks another rule, such as by holding a heading.
    SlotRuleViolation = "slot.rule_violation",
    /// A section lacks a parameter.
    ContentParamMissing = "content.param_missing",
    /// An entry of a list lacks a field.
    ContentEntryFieldMissing = "content.entry_field_missing",
    /// A section is malformed or repeated.
    ContentFormatError = "content.format_error",
    /// A section holds a value that is not allowed.
    ContentValueNotAllowed = "content.value_not_allowed",
    /// A section contradicts another.
    ContentSemanticConflict = "content.semantic_conflict",
    /// A section breaks another rule.
    ContentRuleViolation = "content.rule_violation",
    /// The text is over the length limit.
    InputTextTooLong = "input.text_too_long",
    /// The text fits no known scenario.
    ScenarioNotMatched = "scenario.not_matched",
    /// No model is configured.
    LlmNotConfigured = "llm.not_configured",
    /// The call to the model failed.
    LlmInvocationFailed = "llm.invocation_failed",
    /// The model's answer does not fit the schema.
    LlmResponseInvalid = "llm.response_invalid",
    /// The input is unusable. Every extension reports this.
    NegotiationInvalidInput = "negotiation.invalid_input",
    /// The negotiation's id is not a UUID.
    NegotiationInvalidContextId = "negotiation.invalid_context_id",
    /// The round is past `maxRounds`.
    NegotiationRoundExceeded = "negotiation.round_exceeded",
    /// The content is of another negotiation type than declared.
    NegotiationTypeMismatch = "negotiation.type_mismatch",
    /// The content is of another phase than declared.
    NegotiationPhaseMismatch = "negotiation.phase_mismatch",
    /// The conclusion differs from the performative.
    NegotiationConclusionMismatch = "negotiation.conclusion_mismatch",
    /// A field of the content is blank or holds a heading.
    NegotiationContentInvalid = "negotiation.content_invalid",
    /// A model found no usable content in the text.
    NegotiationContentExtractFailed = "negotiation.content_extract_failed",
    /// A section that the message needs is absent.
    NegotiationFieldMissing = "negotiation.field_missing",
    /// Sections that exclude each other came together.
    NegotiationMutuallyExclusiveSections = "negotiation.mutually_exclusive_sections",
    /// A model judged the content invalid. Every extension reports this.
    NegotiationSemanticRejected = "negotiation.semantic_rejected",
    /// The result contradicts the conclusion.
    NegotiationConclusionContentMismatch = "negotiation.conclusion_content_mismatch",
    /// A reply has no result or reason.
    NegotiationMissingResultContent = "negotiation.missing_result_content",
    /// The content conflicts with a constraint.
    NegotiationConstraintConflict = "negotiation.constraint_conflict",
    /// Fields of the content disagree.
    NegotiationFieldInconsistency = "negotiation.field_inconsistency",
    /// A time interval ends before it starts.
    NegotiationInvalidTimeInterval = "negotiation.invalid_time_interval",
    /// The negotiation breaks a rule; the details say which.
    NegotiationRuleViolation = "negotiation.rule_violation",
    /// A setting is unusable.
    InfraConfigInvalid = "infra.config_invalid",
    /// A resource file cannot be read.
    InfraResourceReadFailed = "infra.resource_read_failed",
    /// A fault of the library.
    InfraInternalError = "infra.internal_error",
}

impl Code {
    /// The code written as `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str() == name)
    }

    /// The part before the dot.
    pub fn family(self) -> &'static str {
        self.as_str().split('.').next().unwrap_or_default()
    }

    /// Whether the installation is at fault rather than the request.
    pub fn blames_installation(self) -> bool {
        self.family() == "infra" || self == Self::TemplateLoadFailed
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
