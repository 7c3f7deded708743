//! The two forms of the credentials file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use a2a_files::{Document, Problems};

use super::entry;
use super::source::Source;
use crate::tree::Tree;
use crate::{CredentialsError, SecretKey};

/// The credentials for agents, by card name and scheme name, and the tokens got with them.
///
/// Clones share those tokens. The file's format is in `docs/credentials.md`.
#[derive(Clone, Default)]
pub struct Credentials(BTreeMap<String, Schemes>);

/// An entry that lacks a field is a fault only once an agent needs it, as in the upstream engines.
type Schemes = BTreeMap<String, Result<Arc<Source>, Problems>>;

impl Credentials {
    /// Reads a JSON or YAML file and decrypts it, with `key` or else the environment's.
    pub fn load(path: impl AsRef<Path>, key: Option<&SecretKey>) -> Result<Self, CredentialsError> {
        Self::from_document(&Document::read(path)?, key)
    }

    /// Like [`load`](Self::load), for the text of such a file.
    pub fn from_json(text: &str, key: Option<&SecretKey>) -> Result<Self, CredentialsError> {
        Self::from_document(&Document::parse("credentials.json", text)?, key)
    }

    pub(super) fn source(
        &self,
        agent: &str,
        scheme: &str,
    ) -> Option<&Result<Arc<Source>, Problems>> {
        self.0.get(agent)?.get(scheme)
    }

    fn from_document(document: &Document, key: Option<&SecretKey>) -> Result<Self, Problems> {
        let root = Tree::decrypt(document, key)?;
        let has_profiles =
            root.members()?.iter().any(|(name, _)| matches!(*name, "profiles" | "agents"));
        let missing = || root.problem("missing_key", "needs both `profiles` and `agents`");
        let (agents, profiles) = match (root.get("agents"), root.get("profiles")) {
            (Some(agents), Some(profiles)) => (agents, Some(profiles)),
            _ if has_profiles => return Err(missing()),
            _ => (&root, None),
        };
        profiles.map(Tree::members).transpose()?;

        let (mut credentials, mut problems) = (Self::default(), Problems::new());
        for (name, agent) in without_comments(agents)? {
            let merged =
                profiles.map_or_else(|| Ok(agent.clone()), |all| apply_profile(agent, all));
            match merged.and_then(|merged| schemes(&merged, &mut problems)) {
                Ok(schemes) => drop(credentials.0.insert(name.into(), schemes)),
                Err(found) => problems.append(found),
            }
        }
        problems.or(credentials)
    }
}

/// Shows only names.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.iter().map(|(agent, schemes)| (agent, Vec::from_iter(schemes.keys())));
        f.debug_map().entries(names).finish()
    }
}

fn apply_profile<'a>(agent: &Tree<'a>, profiles: &Tree<'a>) -> Result<Tree<'a>, Problems> {
    entry::refuse_misspelt_keys(agent, &["profile", "overrides"])?;
    let place =
        agent.get("profile").ok_or_else(|| agent.problem("missing_key", "has no `profile`"))?;
    let name = place.text()?;
    let Some(profile) = profiles.get(name).filter(|_| !name.trim().is_empty()) else {
        let known = Vec::from_iter(profiles.members()?.into_iter().map(|(name, _)| name));
        let complaint = format!("is {name:?}, which is not among the profiles {known:?}");
        return Err(place.problem("unknown_profile", &complaint));
    };
    let mut merged = profile.clone();
    if let Some(overrides) = agent.get("overrides") {
        merged.merge(overrides);
    }
    Ok(merged)
}

fn schemes(agent: &Tree<'_>, problems: &mut Problems) -> Result<Schemes, Problems> {
    let mut schemes = Schemes::new();
    for (name, fields) in without_comments(agent)? {
        match entry::read(fields) {
            Ok(source) => schemes.extend(source.map(|source| (name.into(), Ok(Arc::new(source))))),
            Err(found) if found.iter().all(|problem| problem.code == entry::INCOMPLETE) => {
                schemes.insert(name.into(), Err(found));
            }
            Err(found) => problems.append(found),
        }
    }
    Ok(schemes)
}

/// JSON has no comments, so people write `"_comment": "…"`.
fn without_comments<'t, 'a>(
    object: &'t Tree<'a>,
) -> Result<Vec<(&'t str, &'t Tree<'a>)>, Problems> {
    let mut members = object.members()?;
    members.retain(|(name, value)| !name.starts_with(['_', '$']) || value.members().is_ok());
    Ok(members)
}
