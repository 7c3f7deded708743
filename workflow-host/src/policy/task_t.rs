//! Task-T prompts with their slots filled from templates.

use a2a_files::{Problem, Problems, path};
use a2a_t_core::{Extension, Language, Prompt, Slots, TemplateUri, Templates};
use indexmap::IndexMap;
use workflow_engine::{CallbackError, TaskRequest};

use super::compiler::Compiler;
use super::file::TaskT;
use super::template::Template;
use super::variables::Facts;

/// What the policy's prompts are made from.
pub(super) struct Prompts {
    pub(super) templates: Templates,
    /// Where a rule fits several languages, this one goes before the run's.
    pub(super) language: Option<Language>,
}

#[derive(Debug)]
pub(super) struct TaskPrompt {
    templates: Templates,
    uri: TemplateUri,
    /// The languages in which the template has the rule's slots. There is at least one.
    languages: Vec<Language>,
    slots: IndexMap<String, Template>,
    partial: bool,
}

impl TaskPrompt {
    pub(super) fn compile(
        rule: &TaskT,
        Prompts { templates, language }: &Prompts,
        compiler: &mut Compiler<'_>,
    ) -> Option<Self> {
        let slots = compiler.templates(&["task_t", "slots"], &rule.slots);
        let (uri, languages) = compiler.keep(&["task_t"], resolve(rule, templates))?;
        let languages =
            language.filter(|it| languages.contains(it)).map_or(languages, |it| vec![it]);
        Some(Self { templates: templates.clone(), uri, languages, slots, partial: rule.partial })
    }

    pub(super) fn render(&self, request: &TaskRequest) -> Result<Prompt, CallbackError> {
        let fill = |(name, value): (_, &Template)| Ok((name, value.render(Facts::Task(request))?));
        let slots: Slots = self.slots.iter().map(fill).collect::<Result<_, CallbackError>>()?;
        let language = request.language.parse().ok().filter(|own| self.languages.contains(own));
        let language = language.unwrap_or(self.languages[0]);
        let render = if self.partial { Templates::render_partial } else { Templates::render };
        Ok(render(&self.templates, &self.uri, language, &slots)?)
    }
}

/// Slots are named in the template's language, so their names tell which one is meant.
fn resolve(rule: &TaskT, templates: &Templates) -> Result<(TemplateUri, Vec<Language>), Problems> {
    let languages = match rule.language.as_deref().map(str::parse) {
        None => Language::ALL.to_vec(),
        Some(Ok(language)) => vec![language],
        Some(Err(_)) => {
            let problem = Problem::new("unknown_value", "unknown language").at(path!["language"]);
            return Err(problem.with_fix("use `en-US` or `zh-CN`").into());
        }
    };
    let is_for_tasks = |uri: &TemplateUri| uri.extension() == Some(Extension::Task);
    let name = rule.template.trim();
    let uri = languages.iter().find_map(|&language| templates.resolve(name, language));
    let Some(uri) = uri.filter(is_for_tasks) else {
        let known = templates.list(languages[0]).map(|template| template.uri());
        let known = known.filter(|uri| is_for_tasks(uri)).map(TemplateUri::as_str);
        let problem = Problem::new("unknown_template", format!("no Task-T template is `{name}`"));
        return Err(problem.suggesting(name, known).at(path!["template"]).into());
    };

    let misfit = |&language| match templates.get(&uri, language) {
        Ok(template) => (language, false, slot_problems(rule, template.slots())),
        Err(error) => (language, true, Problem::new("unknown_template", error.to_string()).into()),
    };
    let mut misfits: Vec<(Language, bool, Problems)> = languages.iter().map(misfit).collect();
    misfits.sort_by_key(|(_, is_unusable, problems)| (*is_unusable, problems.iter().count()));
    let fitting = misfits.iter().filter(|(.., problems)| problems.is_empty());
    let fitting = fitting.map(|(language, ..)| *language).collect();
    let (.., fewest) = misfits.swap_remove(0);
    fewest.or((uri, fitting))
}

fn slot_problems(rule: &TaskT, slots: &[a2a_t_core::Slot]) -> Problems {
    let known = || slots.iter().map(|slot| slot.name.as_str());
    let unknown =
        rule.slots.keys().filter(|name| known().all(|known| known != *name)).map(|name| {
            let problem =
                Problem::new("unknown_slot", format!("the template has no slot `{name}`"));
            problem.suggesting(name, known()).at(path!["slots", name])
        });
    let required = slots.iter().filter(|slot| slot.required && !rule.partial);
    let is_blank = |name: &str| rule.slots.get(name).is_none_or(|value| value.trim().is_empty());
    let missing = required.filter(|slot| is_blank(&slot.name)).map(|slot| {
        Problem::new("missing_slot", format!("the template requires the slot `{}`", slot.name))
            .with_fix("fill it, or set `partial: true` to let the agent ask for it")
            .at(path!["slots"])
    });
    unknown.chain(missing).collect()
}
