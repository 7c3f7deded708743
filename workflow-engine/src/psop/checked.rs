//! The checked, indexed form of a workflow.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use a2a_files::Document;
use a2a_spec::{AgentCard, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::graph::{Descent, Lists};
use super::{ALL_ANCESTORS, Problems, Step, Workflow, agents, read};

/// A workflow that has passed every check, with its edges resolved. Clones share it.
///
/// It serialises as a [`Workflow`], and is checked again when it is deserialised. Methods that
/// take a [`StepIndex`] panic on one from a larger workflow.
#[derive(Clone, Debug)]
pub struct CheckedWorkflow(Arc<Shared>);

impl CheckedWorkflow {
    /// Reads and checks a JSON or YAML file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Problems> {
        Self::from_document(&Document::read(path)?)
    }

    /// Checks a document that holds a workflow, bare or in an orchestration center's reply.
    pub fn from_document(document: &Document) -> Result<Self, Problems> {
        read::checked(document, |_| Problems::new()).map(|(workflow, _)| workflow)
    }

    /// [`Self::from_document`] and [`Self::check_agents`] at once, so that all problems
    /// come together and with their lines. Warnings are returned beside the workflow.
    pub fn from_document_with_cards<'a>(
        document: &Document,
        cards: impl IntoIterator<Item = &'a AgentCard>,
    ) -> Result<(Self, Problems), Problems> {
        read::checked(document, |workflow| agents::check(&workflow.steps, cards))
    }

    /// Finds the remote tasks whose agent has no card, which is an error, or whose skill is not on
    /// the card, which is a warning.
    pub fn check_agents<'a>(&self, cards: impl IntoIterator<Item = &'a AgentCard>) -> Problems {
        agents::check(&self.steps, cards)
    }

    /// Every step, in written order.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = StepIndex> + use<> {
        (0..self.steps.len()).map(StepIndex::new)
    }

    /// The step at `position` in written order.
    pub fn index(&self, position: usize) -> Option<StepIndex> {
        (position < self.steps.len()).then(|| StepIndex::new(position))
    }

    /// The step named `name`.
    pub fn index_of(&self, name: &str) -> Option<StepIndex> {
        let named = || self.indices().map(|index| (self.step(index).name.clone(), index)).collect();
        self.0.by_name.get_or_init(named).get(name).copied()
    }

    /// The step as it was written.
    pub fn step(&self, index: StepIndex) -> &Step {
        &self.steps[index.get()]
    }

    /// Where each edge of the step leads, with `None` for the end of a branch.
    pub fn targets(&self, index: StepIndex) -> &[Option<StepIndex>] {
        self.0.index.targets.of(index.get())
    }

    /// The steps with an edge to this one, in written order.
    pub fn predecessors(&self, index: StepIndex) -> &[StepIndex] {
        self.0.index.predecessors.of(index.get())
    }

    /// The steps that no edge leads to.
    pub fn roots(&self) -> impl Iterator<Item = StepIndex> {
        self.indices().filter(|&index| self.predecessors(index).is_empty())
    }

    /// The steps whose results this one's tasks are given, if they ran, in that order.
    ///
    /// For `"*"` the graph is walked only as far as the iterator is read.
    pub fn window(&self, index: StepIndex) -> impl Iterator<Item = StepIndex> {
        let (listed, ancestors) = match self.step(index).context_from.as_deref() {
            None => (self.predecessors(index), None),
            Some(_) if self.sees_all(index) => (&[][..], Some(self.ancestors(index))),
            Some(_) => (self.0.index.sources.of(index.get()), None),
        };
        listed.iter().copied().chain(ancestors.into_iter().flatten())
    }

    /// Whether `other` is in the [window](Self::window) of `index`.
    pub fn sees(&self, index: StepIndex, other: StepIndex) -> bool {
        let descent = || self.0.descent.get_or_init(|| Descent::new(&self.0.index));
        let known =
            self.sees_all(index).then(|| descent().leads(other.get(), index.get())).flatten();
        known.unwrap_or_else(|| self.window(index).any(|step| step == other))
    }

    pub(super) fn new(workflow: Workflow, index: Index) -> Self {
        Self(Arc::new(Shared {
            workflow,
            index,
            by_name: OnceLock::new(),
            descent: OnceLock::new(),
        }))
    }

    fn sees_all(&self, index: StepIndex) -> bool {
        matches!(self.step(index).context_from.as_deref(), Some([only]) if only == ALL_ANCESTORS)
    }

    /// Breadth first, so nearest first.
    fn ancestors(&self, index: StepIndex) -> impl Iterator<Item = StepIndex> {
        let (mut seen, mut queue) = (HashSet::new(), VecDeque::from([index]));
        let from_itself = std::iter::from_fn(move || {
            let next = queue.pop_front()?;
            let parents = self.predecessors(next).iter().copied();
            // Only a step with several edges can be reached twice.
            queue.extend(parents.filter(|&p| self.targets(p).len() == 1 || seen.insert(p)));
            Some(next)
        });
        from_itself.skip(1)
    }
}

impl Deref for CheckedWorkflow {
    type Target = Workflow;

    fn deref(&self) -> &Workflow {
        &self.0.workflow
    }
}

impl PartialEq for CheckedWorkflow {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for CheckedWorkflow {}

impl TryFrom<Workflow> for CheckedWorkflow {
    type Error = Problems;

    fn try_from(workflow: Workflow) -> Result<Self, Problems> {
        workflow.check()
    }
}

impl Serialize for CheckedWorkflow {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.workflow.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CheckedWorkflow {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Workflow::deserialize(deserializer)?.check().map_err(de::Error::custom)
    }
}

/// A step of a [`CheckedWorkflow`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct StepIndex(u32);

impl StepIndex {
    /// The step's position in written order.
    pub fn get(self) -> usize {
        self.0 as usize
    }

    /// No workflow has more steps than a `u32` counts.
    pub(super) fn new(position: usize) -> Self {
        Self(position as u32)
    }
}

#[derive(Debug)]
struct Shared {
    workflow: Workflow,
    index: Index,
    by_name: OnceLock<HashMap<Text, StepIndex>>,
    descent: OnceLock<Descent>,
}

#[derive(Debug)]
pub(super) struct Index {
    pub(super) targets: Lists<Option<StepIndex>>,
    pub(super) predecessors: Lists<StepIndex>,
    /// The steps that `context_from` names.
    pub(super) sources: Lists<StepIndex>,
}
