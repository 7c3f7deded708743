//! What mock agents are and do, from a file or from code.

mod agent;
mod rule;
mod step;

use std::collections::HashSet;
use std::path::Path;

use a2a_files::{Document, Problem, Problems, path};
use a2a_spec::AgentCard;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::agent::{MockAgent, Webhooks};
pub use self::rule::Rule;
pub use self::step::{Chunks, Step};

/// Some named agents and what each does with a message.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The first is served at the root, and the others under `/agents/1`, `/agents/2` and so on.
    pub(crate) agents: Vec<MockAgent>,
}

impl Script {
    /// A script of these agents.
    pub fn new(agents: impl IntoIterator<Item = MockAgent>) -> Self {
        Self { agents: agents.into_iter().collect() }
    }

    /// One agent, `Echo`, which returns the parts of each message as an artifact.
    pub fn echo() -> Self {
        Self::new([MockAgent::new("Echo").skill("echo")])
    }

    /// Reads a JSON or YAML file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Problems> {
        Self::from_document(&Document::read(path)?)
    }

    /// Reads YAML text.
    pub fn from_yaml(text: &str) -> Result<Self, Problems> {
        Self::from_document(&Document::parse("script.yaml", text)?)
    }

    /// Reads a file that is already loaded.
    pub fn from_document(document: &Document) -> Result<Self, Problems> {
        let script: Self = document.decode()?;
        document.root().locate(script.problems()).or(script)
    }

    /// The agents' cards, without the addresses that serving adds.
    pub fn cards(&self) -> Vec<AgentCard> {
        self.agents.iter().map(MockAgent::to_card).collect()
    }

    pub(crate) fn problems(&self) -> Problems {
        let mut problems = Problems::new();
        if self.agents.is_empty() {
            problems.push(Problem::new("no_agents", "the script has no agent").at(path!["agents"]));
        }
        let mut names = HashSet::new();
        for (index, agent) in self.agents.iter().enumerate() {
            let name = path!["agents", index, "name"];
            if agent.name.trim().is_empty() {
                problems.push(Problem::new("missing_name", "the agent has no name").at(name));
            } else if !names.insert(&agent.name) {
                let message = format!("there is already an agent named `{}`", agent.name);
                problems.push(Problem::new("duplicate_agent", message).at(name));
            }
            problems.extend(agent.problems().into_iter().map(|mut problem| {
                problem.path.splice(..0, path!["agents", index]);
                problem
            }));
        }
        problems
    }
}
