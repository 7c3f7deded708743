//! Agent cards kept in files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use a2a_files::{Document, Kind, Node, Problem, Problems, path};
use a2a_spec::AgentCard;

/// Reads the cards at `paths`, or reports everything that is wrong with them.
///
/// A file holds one card, a list of them, or a registry's reply. A folder stands for the JSON and
/// YAML files directly in it. A card may come twice, but two different ones may not share a name.
pub fn load_cards(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<Vec<AgentCard>, Problems> {
    let mut shelf = Shelf::default();
    for path in paths {
        let files = files_at(path.as_ref()).map_err(|problems| shelf.problems.append(problems));
        for file in files.unwrap_or_default() {
            match Document::read(file) {
                Ok(document) => shelf.add_document(&document),
                Err(problems) => shelf.problems.append(problems),
            }
        }
    }
    shelf.problems.sorted().or(shelf.cards)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>, Problems> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let problem = |code, message| Problem::new(code, message).in_file(path.display().to_string());
    let entries = fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut files =
        entries.map_err(|error| problem("unreadable", format!("cannot list it: {error}")))?;
    files.retain(|file| may_hold_cards(file));
    files.sort();
    if files.is_empty() {
        return Err(problem("no_cards", "the folder has no JSON or YAML file".into()).into());
    }
    Ok(files)
}

/// Hidden files are the leavings of editors and file managers.
fn may_hold_cards(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_data = [".json", ".yaml", ".yml"].iter().any(|extension| name.ends_with(extension));
    is_data && !name.starts_with('.') && !file.is_dir()
}

#[derive(Default)]
struct Shelf {
    cards: Vec<AgentCard>,
    /// For each name, its card's position and file.
    names: HashMap<String, (usize, String)>,
    problems: Problems,
}

impl Shelf {
    fn add_document(&mut self, document: &Document) {
        let root = document.root();
        let wrapped = || root.get("agentCards").or_else(|| root.get("data"));
        let content = if root.get("name").is_some() { root } else { wrapped().unwrap_or(root) };
        match content.kind() {
            Kind::List => content.items().for_each(|card| self.add(card, document.name())),
            _ => self.add(content, document.name()),
        }
    }

    fn add(&mut self, node: Node<'_>, file: &str) {
        let card: AgentCard = match node.decode_foreign() {
            Ok(card) => card,
            Err(problems) => return self.problems.append(problems),
        };
        self.problems.append(node.locate(faults(&card, node)));
        match self.names.get(&card.name) {
            None if card.name.trim().is_empty() => {}
            None => {
                self.names.insert(card.name.clone(), (self.cards.len(), file.into()));
                self.cards.push(card);
            }
            Some((known, _)) if self.cards[*known] == card => {}
            Some((_, other)) => {
                let message = format!("another card is named `{}`, in {other}", card.name);
                let problem = node.at(&path!["name"]).problem("duplicate_name", message);
                self.problems.push(problem.with_fix("keep one of the two"));
            }
        }
    }
}

fn faults(card: &AgentCard, node: Node<'_>) -> Problems {
    let mut problems = Problems::new();
    let mut lacks = |key: &str, code, message: &str, fix: &str| {
        let unknown = node.members().filter(|member| !a2a_files::same_word(&member.name, key));
        let misspelt = unknown.filter_map(|member| member.misspelling([key])).next();
        problems.push(misspelt.unwrap_or(Problem::new(code, message).with_fix(fix).at(path![key])));
    };
    if card.name.trim().is_empty() {
        lacks("name", "blank_name", "the card has no name", "give it the `name` that tasks use");
    }
    if card.supported_interfaces.is_empty() {
        let fix = "list a `url` and `protocolBinding` under `supportedInterfaces`";
        lacks("supportedInterfaces", "no_interface", "the card has no address", fix);
    }
    for (index, interface) in card.supported_interfaces.iter().enumerate() {
        let blanks = [("url", &interface.url), ("protocolBinding", &interface.protocol_binding)];
        for (key, _) in blanks.into_iter().filter(|(_, value)| value.trim().is_empty()) {
            let problem = Problem::new("missing_key", format!("the interface has no `{key}`"));
            let problem = problem.with_fix(format!("give `{key}` a value"));
            problems.push(problem.at(path!["supportedInterfaces", index, key]));
        }
    }
    problems
}
