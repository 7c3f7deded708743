//! Reading a user's template directory.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use a2a_files::{Document, Problems};
use a2a_spec::Json;
use serde::Deserialize;

use super::slots::text_of;
use super::{Files, Scenario, Slot, Source};
use crate::{Code, Error, Extension, Language, TemplateUri};

pub(super) fn read(root: &Path, files: &mut Files) -> Result<(), Error> {
    check_root(root)?;
    for (key, path) in find(&root.join("templates"), "template.md")? {
        let text = a2a_files::read_text(&path)
            .map_err(|problems| unreadable(Code::TemplateLoadFailed, &path, problems))?;
        let origin = path.display().to_string();
        files.sources.insert(key, Source { text, origin, is_builtin: false });
    }
    let broken = |path: &Path, problems| unreadable(Code::InfraResourceReadFailed, path, problems);
    for (key, path) in find(&root.join("slots"), "slot.json")? {
        files.slots.insert(key, read_slots(&path).map_err(|problems| broken(&path, problems))?);
    }
    for language in Language::ALL {
        let path = root.join("scenarios").join(language.tag()).join("scenarios.json");
        if path.exists() {
            let file: ScenarioFile =
                a2a_files::load(&path).map_err(|problems| broken(&path, problems))?;
            files.scenarios.insert(language, file.scenarios);
        }
    }
    Ok(())
}

/// Refuses a wrong path, which would otherwise pass for a directory that overrides nothing.
fn check_root(root: &Path) -> Result<(), Error> {
    const FOLDERS: [&str; 6] =
        ["templates", "slots", "scenarios", "prompts", "errors", "negotiation-vocabulary"];
    let reason = match fs::read_dir(root).map(|mut entries| entries.next().is_none()) {
        Ok(is_empty) if is_empty || FOLDERS.iter().any(|name| root.join(name).is_dir()) => {
            return Ok(());
        }
        Ok(_) => "it has no folder `templates`, `slots` or `scenarios`".to_owned(),
        Err(error) => error.to_string(),
    };
    let message = format!("{} is not a template directory: {reason}", root.display());
    Err(Error::new(Code::InfraConfigInvalid, message)
        .with_fact("key", "A2AT_PROMPT_RESOURCE_LOCAL_ROOT_DIR")
        .with_fact("reason", reason))
}

type Key = (TemplateUri, Language);

/// Every `<top>/<template URI>/<language>/<name>` in one of our languages.
fn find(top: &Path, name: &str) -> Result<Vec<(Key, PathBuf)>, Error> {
    let broken = |path: &Path, cause: &dyn Display| {
        unreadable(Code::InfraResourceReadFailed, path, format_args!("{}: {cause}", path.display()))
    };
    let mut found = Vec::new();
    let mut folders = Vec::from_iter(top.exists().then(|| (top.to_owned(), Vec::<String>::new())));
    while let Some((folder, parts)) = folders.pop() {
        if parts.len() > MAX_DEPTH {
            return Err(broken(
                &folder,
                &format_args!("folders nest deeper than {MAX_DEPTH} levels"),
            ));
        }
        for entry in fs::read_dir(&folder).map_err(|error| broken(&folder, &error))? {
            let entry = entry.map_err(|error| broken(&folder, &error))?;
            let (path, part) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            // The negotiation templates are fixed, so a copy of them is passed over.
            if part.starts_with('.') || (parts.is_empty() && part == Extension::Negotiation.name())
            {
                continue;
            }
            if path.is_dir() {
                folders.push((path, [parts.as_slice(), &[part]].concat()));
            } else if part == name
                && let Some((language, uri)) = parts.split_last()
                && let Ok(language) = language.parse()
            {
                let uri = uri
                    .join("/")
                    .parse()
                    .map_err(|error: Error| broken(&path, &error.message()))?;
                found.push(((uri, language), path));
            }
        }
    }
    found.sort();
    Ok(found)
}

fn read_slots(path: &Path) -> Result<Vec<Slot>, Problems> {
    let document = Document::read(path)?;
    let root = document.root();
    let SlotFile { required } = root.decode()?;
    let properties = root
        .get("properties")
        .filter(|properties| properties.kind() == a2a_files::Kind::Object)
        .ok_or_else(|| root.problem("missing_key", "a slot file needs the object `properties`"))?;
    let mut slots = Vec::new();
    for member in properties.members() {
        let declared: Declaration = member.value.decode_foreign()?;
        slots.push(Slot {
            required: required.iter().any(|name| *name == member.name),
            name: member.name.into_owned(),
            description: declared.description,
            constraint: declared.constraint.as_ref().map(text_of),
            examples: declared.examples.iter().map(text_of).collect(),
            allowed: declared.options.iter().chain(&declared.allowed).map(text_of).collect(),
            pattern: declared.pattern,
            minimum: declared.minimum,
            maximum: declared.maximum,
        });
    }
    match required.iter().position(|name| slots.iter().all(|slot| slot.name != *name)) {
        None => Ok(slots),
        Some(index) => {
            let message =
                format!("`required` names {:?}, which `properties` lacks", required[index]);
            let problem =
                root.at(&a2a_files::path!["required", index]).problem("unknown_slot", message);
            Err(problem
                .suggesting(&required[index], slots.iter().map(|slot| slot.name.as_str()))
                .into())
        }
    }
}

#[derive(Deserialize)]
struct SlotFile {
    #[serde(default)]
    required: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declaration {
    description: Option<String>,
    #[serde(rename = "x-a2at-value-constraint")]
    constraint: Option<Json>,
    examples: Vec<Json>,
    #[serde(rename = "enum")]
    options: Vec<Json>,
    #[serde(rename = "x-a2at-allowed-values")]
    allowed: Vec<Json>,
    pattern: Option<String>,
    minimum: Option<f64>,
    maximum: Option<f64>,
}

#[derive(Deserialize)]
struct ScenarioFile {
    scenarios: Vec<Scenario>,
}

/// `cause` names the file.
fn unreadable(code: Code, path: &Path, cause: impl Display) -> Error {
    Error::new(code, cause.to_string().trim_end()).with_fact("resource_path", path.display())
}

const MAX_DEPTH: usize = 16;
