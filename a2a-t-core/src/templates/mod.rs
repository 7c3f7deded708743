//! The templates of Task-T, Notification-T and Authorization-T.

mod builtin;
mod directory;
mod reading;
mod slots;
mod template;
mod wording;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use a2a_spec::Metadata;
use serde::{Deserialize, Serialize};

pub use builtin::Builtin;
pub use reading::Reading;
pub use slots::{Slot, Slots};
pub use template::Template;

use crate::gate::check_present;
use crate::{Code, Error, Extension, Gate, Language, Prompt, Sections, TemplateUri};

/// The built-in templates, and a user's own on top of them. Clones share them.
#[derive(Clone, Debug)]
pub struct Templates {
    files: Arc<Files>,
    gate: Gate,
}

impl Templates {
    /// The [`Builtin`] templates, in both languages.
    pub fn builtin() -> Self {
        static FILES: LazyLock<Arc<Files>> = LazyLock::new(|| Arc::new(builtin::files()));
        Self { files: FILES.clone(), gate: Gate::default() }
    }

    /// Reads a template directory, once. Each of its files replaces the built-in one, if any.
    ///
    /// # Errors
    ///
    /// When `root` is no such directory, a file in it is unreadable, or a template could never be
    /// rendered. The error names the file.
    pub fn load(root: impl AsRef<Path>) -> Result<Self, Error> {
        let mut files = builtin::files();
        directory::read(root.as_ref(), &mut files)?;
        let templates = Self { files: Arc::new(files), gate: Gate::default() };
        for (uri, language) in templates.files.sources.keys() {
            templates.get(uri, *language)?.check()?;
        }
        Ok(templates)
    }

    /// Sets the length limit of what is rendered and read.
    #[must_use]
    pub fn with_gate(self, gate: Gate) -> Self {
        Self { gate, ..self }
    }

    /// The length limit.
    pub fn gate(&self) -> Gate {
        self.gate
    }

    /// Renders a prompt. Values of undeclared slots are dropped.
    ///
    /// # Errors
    ///
    /// `slot.not_provided` with a detail for each blank required slot, `slot.rule_violation` for
    /// a value that would forge a section, `input.text_too_long`, or `template.not_found`.
    pub fn render(
        &self,
        template: &TemplateUri,
        language: Language,
        slots: &Slots,
    ) -> Result<Prompt, Error> {
        self.get(template, language)?.check_complete(slots)?;
        self.render_partial(template, language, slots)
    }

    /// Renders a prompt whose required slots may be blank, for the agent to ask about.
    pub fn render_partial(
        &self,
        template: &TemplateUri,
        language: Language,
        slots: &Slots,
    ) -> Result<Prompt, Error> {
        let text = self.get(template, language)?.fill(slots)?;
        self.gate.check_sendable(&text)?;
        let extension = template.extension().ok_or_else(|| {
            Error::invalid_input(format!(
                "{:?} is not an A2A-T extension",
                template.extension_name()
            ))
        })?;
        Ok(Prompt { extension, template: template.clone(), text, context: None })
    }

    /// Reads the prompt that a message's metadata carries for `extension`.
    pub fn read(&self, extension: Extension, metadata: &Metadata) -> Result<Reading, Error> {
        let text = extension.text_in(metadata)?.ok_or_else(|| {
            Error::invalid_input(format!("the metadata has no {extension} content"))
        })?;
        self.parse(extension, &TemplateUri::from_metadata(metadata)?, &text)
    }

    /// Runs the gate on a prompt, then finds its language and its slot values.
    pub fn parse(
        &self,
        extension: Extension,
        template: &TemplateUri,
        text: &str,
    ) -> Result<Reading, Error> {
        self.check(extension, template, text)?;
        let sections = Sections::parse(text)?;
        let language = self
            .sources(template)
            .rev()
            .filter_map(|(language, source)| Some((language, source.likeness(&sections)?)))
            .max_by_key(|&(_, likeness)| likeness)
            .map(|(language, _)| language)
            .ok_or_else(|| {
                let reason = format!("the text has none of the sections of {template}");
                Error::because(Code::ContentFormatError, reason)
            })?;
        let slots = self.get(template, language)?.extract(&sections);
        Ok(Reading { template: template.clone(), language, slots })
    }

    /// The receiver gate alone: length, extension and version, a known template, and some text.
    pub fn check(
        &self,
        extension: Extension,
        template: &TemplateUri,
        text: &str,
    ) -> Result<(), Error> {
        self.gate.check_length(text)?;
        if template.extension() != Some(extension) || template.version() != "v1" {
            let uri = template.as_str();
            return Err(Error::invalid_input(format!(
                "{uri:?} is not a {extension} template of v1"
            )));
        }
        if self.sources(template).next().is_none() {
            return Err(not_found(template, "any language"));
        }
        check_present(text)
    }

    /// A template with its slots. There is no fallback between languages.
    pub fn get(&self, template: &TemplateUri, language: Language) -> Result<Template<'_>, Error> {
        let key = (template.clone(), language);
        let ((uri, _), source) = self
            .files
            .sources
            .get_key_value(&key)
            .ok_or_else(|| not_found(template, language.tag()))?;
        let slots = self.files.slots.get(&key).ok_or_else(|| {
            let message = format!("{} has no slots/{template}/{language}/slot.json", source.origin);
            Error::new(Code::SlotSchemaNotFound, message)
                .with_fact("template_uri", template)
                .with_fact("language", language)
        })?;
        Ok(Template { uri, source, slots })
    }

    /// Every template of a language, ordered by URI.
    pub fn list(&self, language: Language) -> impl Iterator<Item = Template<'_>> {
        let keys = self.files.sources.keys().filter(move |(_, known)| *known == language);
        keys.filter_map(move |(uri, _)| self.get(uri, language).ok())
    }

    /// The scenarios that free text can be recognised as.
    pub fn scenarios(&self, language: Language) -> &[Scenario] {
        self.files.scenarios.get(&language).map_or(&[], Vec::as_slice)
    }

    /// The template that a scenario code stands for: a URI, or a bare name like `service-recovery`.
    pub fn resolve(&self, code: &str, language: Language) -> Option<TemplateUri> {
        let under_extensions = Extension::ALL.into_iter().flat_map(|extension| {
            [format!("{extension}/network-layer/{code}/v1"), format!("{extension}/{code}/v1")]
        });
        let candidates = [code.to_owned()].into_iter().chain(under_extensions);
        candidates
            .filter_map(|uri| self.files.sources.get_key_value(&(uri.parse().ok()?, language)))
            .min_by_key(|(_, source)| source.is_builtin)
            .map(|((uri, _), _)| uri.clone())
    }

    fn sources(&self, uri: &TemplateUri) -> impl DoubleEndedIterator<Item = (Language, &Source)> {
        Language::ALL.into_iter().filter_map(move |language| {
            Some((language, self.files.sources.get(&(uri.clone(), language))?))
        })
    }
}

impl Default for Templates {
    fn default() -> Self {
        Self::builtin()
    }
}

/// A kind of request, described so that a model can tell it from the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scenario {
    /// A template URI, or a bare name for [`Templates::resolve`].
    pub scenario_code: String,
    /// A short name.
    #[serde(default)]
    pub scenario_name: String,
    /// What requests of this kind ask for.
    pub description: String,
    /// One such request.
    #[serde(default)]
    pub example: String,
}

#[derive(Debug, Default)]
struct Files {
    sources: BTreeMap<(TemplateUri, Language), Source>,
    slots: BTreeMap<(TemplateUri, Language), Vec<Slot>>,
    scenarios: BTreeMap<Language, Vec<Scenario>>,
}

/// The text of a template, with LF line ends.
#[derive(Debug)]
struct Source {
    text: String,
    /// Where it came from, for errors.
    origin: String,
    is_builtin: bool,
}

fn not_found(template: &TemplateUri, language: &str) -> Error {
    Error::new(
        Code::TemplateNotFound,
        format!("there is no template {:?} in {language}", template.as_str()),
    )
    .with_fact("template_uri", template)
    .with_fact("language", language)
}
