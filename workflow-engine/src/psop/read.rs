//! Reads a document as a [`Workflow`], going on past every problem.
//!
//! A value that cannot be read leaves an empty one in its place, so positions in lists stay true
//! and the checks that follow can still run.

use a2a_files::{Document, Kind, Member, Node, same_word};
use a2a_spec::{Json, Text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use super::{
    CheckedWorkflow, Edge, MAX_STEPS, Problem, Problems, Step, StepType, Subtask, TaskInput,
    Workflow, check, is_blank,
};

/// Reads and checks `document`, along with whatever `also_check` finds.
pub(super) fn checked(
    document: &Document,
    also_check: impl FnOnce(&Workflow) -> Problems,
) -> Result<(CheckedWorkflow, Problems), Problems> {
    let root = workflow_node(document.root())?;
    let mut reader = Reader::default();
    let workflow = reader.workflow(root)?;
    let mut found = also_check(&workflow);
    let workflow = workflow.check().map_err(|problems| found.append(problems)).ok();

    let mut problems = reader.problems;
    problems.append_elsewhere(root.locate(found));
    let problems = problems.sorted();
    match workflow {
        Some(workflow) if !problems.has_errors() => Ok((workflow, problems)),
        _ => Err(problems),
    }
}

impl<'de> Deserialize<'de> for Workflow {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = |json: Box<str>| {
            let document = Document::parse("workflow", json.into_string())?;
            let mut reader = Reader::default();
            let workflow = reader.workflow(workflow_node(document.root())?)?;
            reader.problems.or(workflow)
        };
        read(Box::<RawValue>::deserialize(deserializer)?.into()).map_err(de::Error::custom)
    }
}

/// Opens an orchestration center's reply, and refuses a file that is about something else, which
/// would otherwise run as a workflow without steps and succeed.
fn workflow_node(root: Node<'_>) -> Result<Node<'_>, Problems> {
    let has_steps = |node: Node<'_>| {
        node.members().any(|member| a2a_files::near_miss(&member.name, ["steps"]).is_some())
    };
    if has_steps(root) {
        return Ok(root);
    }
    let node = root.get("data").filter(|data| data.kind() == Kind::Object).unwrap_or(root);
    let is_bare = node.members().next().is_some()
        && node.members().all(|member| WITHOUT_STEPS.contains(&&*member.name));
    if is_bare || has_steps(node) {
        return Ok(node);
    }
    let problem = match root.get("code").and(root.get("message")).and_then(Node::text) {
        Some(message) => root.problem("not_a_workflow", format!("this reply says: {message}")),
        None => root.problem("not_a_workflow", "this is not a workflow"),
    };
    Err(problem.with_fix("a workflow is an object with a list of `steps`").into())
}

#[derive(Default)]
struct Reader {
    problems: Problems,
}

impl Reader {
    fn workflow(&mut self, node: Node<'_>) -> Result<Workflow, Problems> {
        let [id, name, description, steps] =
            self.fields(node, ["id", "name", "description", "steps"]);
        let mut items = self.items(steps);
        let read = items.by_ref().take(MAX_STEPS).map(|step| self.step(step)).collect();
        if let Some(excess) = items.next() {
            return Err(excess.locate(check::too_many_steps().into()));
        }
        let (id, name, description) = (self.text(id), self.text(name), self.text(description));
        Ok(Workflow { id, name, description, steps: read })
    }

    fn step(&mut self, node: Node<'_>) -> Step {
        let [name, snake_type, camel_type, bare_type, subtasks, next, layer, snake, camel] = self
            .fields(
                node,
                [
                    "name",
                    "step_type",
                    "stepType",
                    "type",
                    "subtasks",
                    "next",
                    "layer",
                    "context_from",
                    "contextFrom",
                ],
            );
        Step {
            name: self.text(name),
            step_type: self.step_type([snake_type, camel_type, bare_type]),
            subtasks: tight(self.items(subtasks).map(|task| self.subtask(task))),
            next: tight(self.items(next).map(|edge| self.edge(edge))),
            layer: layer.and_then(|layer| self.decode(layer)).unwrap_or_default(),
            context_from: snake.or(camel).and_then(|sources| self.context_from(sources)),
        }
    }

    /// The first spelling of the key that has a value wins.
    fn step_type(&mut self, spellings: [Option<Node<'_>>; 3]) -> StepType {
        let mut given = spellings.into_iter().flatten();
        let Some(node) = given.find(|node| !node.text().is_some_and(|text| is_blank(&text))) else {
            return StepType::default();
        };
        node.decode().unwrap_or_else(|problems| {
            self.problems.extend(problems.into_iter().map(|mut problem| {
                if let Some(word) = node.text() {
                    problem.code = "unknown_step_type";
                    problem.message = format!("unknown step type `{word}`");
                }
                problem
            }));
            StepType::default()
        })
    }

    fn context_from(&mut self, node: Node<'_>) -> Option<Vec<Text>> {
        match node.text() {
            Some(only) => Some(vec![only.as_ref().into()]),
            None if node.kind() == Kind::List => {
                Some(tight(node.items().map(|source| self.text(Some(source)))))
            }
            None => {
                self.problems.push_with(|| node.wrong_type("a list of step names"));
                None
            }
        }
    }

    fn subtask(&mut self, node: Node<'_>) -> Subtask {
        let [agent, skill, description, input] =
            self.fields(node, ["agent", "skill", "description", "input"]);
        Subtask {
            agent: self.text(agent),
            skill: self.text(skill),
            description: self.text(description),
            input: input.map(|input| self.input(input).unwrap_or(TaskInput::Text(Text::default()))),
        }
    }

    fn input(&mut self, node: Node<'_>) -> Option<TaskInput> {
        match self.fields(node, ["text", "data"]) {
            [Some(text), None] => self.decode(text).map(TaskInput::Text),
            [None, Some(data)] => self.decode::<Json>(data).map(TaskInput::Data),
            _ => None,
        }
    }

    fn edge(&mut self, node: Node<'_>) -> Edge {
        let [step, condition] = self.fields(node, ["step", "condition"]);
        Edge { step: self.text(step), condition: self.text(condition) }
    }

    /// The values of `keys` that are not null. Other keys are ignored, unless they look like a
    /// slip for one of the rest.
    fn fields<'a, const N: usize>(
        &mut self,
        node: Node<'a>,
        keys: [&'static str; N],
    ) -> [Option<Node<'a>>; N] {
        if !matches!(node.kind(), Kind::Object | Kind::Null) {
            let fix = || format!("write an object with `{}`", keys[0]);
            self.problems.push_with(|| node.wrong_type("an object").with_fix(fix()));
        }
        let (mut values, mut unknown) = ([None; N], Vec::new());
        for member in node.members() {
            match keys.iter().position(|key| *key == member.name) {
                Some(_) if member.value.kind() == Kind::Null => {}
                Some(slot) => values[slot] = Some(member.value),
                None if WITHOUT_STEPS.contains(&&*member.name) => {}
                None if OF_TASKS.contains(&&*member.name) => {}
                None => unknown.push(member),
            }
        }
        for member in unknown {
            let absent = keys.into_iter().zip(values).filter(|(_, value)| value.is_none());
            let problem = slip(&member, absent.map(|(key, _)| key));
            self.problems.extend(problem.or_else(|| misplaced(&member)));
        }
        values
    }

    fn items<'a>(&mut self, node: Option<Node<'a>>) -> impl Iterator<Item = Node<'a>> + use<'a> {
        if let Some(node) = node.filter(|node| node.kind() != Kind::List) {
            let fix = "put it in `[ ]`, or in YAML start each item with `- `";
            self.problems.push_with(|| node.wrong_type("a list").with_fix(fix));
        }
        node.into_iter().flat_map(Node::items)
    }

    fn text(&mut self, node: Option<Node<'_>>) -> Text {
        let Some(node) = node.filter(|node| node.kind() != Kind::Null) else {
            return Text::default();
        };
        node.text().map(|text| text.as_ref().into()).unwrap_or_else(|| {
            self.problems.push_with(|| node.wrong_type("text").with_fix("put it in quotes"));
            Text::default()
        })
    }

    fn decode<T: DeserializeOwned>(&mut self, node: Node<'_>) -> Option<T> {
        node.decode().map_err(|problems| self.problems.append(problems)).ok()
    }
}

/// The error for an unknown key that was probably meant as one of the `absent` ones.
fn slip(
    member: &Member<'_>,
    mut absent: impl Iterator<Item = &'static str> + Clone,
) -> Option<Problem> {
    // Too many real keys, such as `uid`, are one letter from `id`.
    member.misspelling(absent.clone().filter(|key| *key != "id")).or_else(|| {
        let (_, meant) = SYNONYMS.iter().find(|(word, _)| same_word(word, &member.name))?;
        absent.any(|key| key == *meant).then(|| member.mistaken_for(meant))
    })
}

/// The error for a key that would shape the graph at another level, as after a slip in YAML's
/// indentation. Ignoring it would drop a condition, or start a later step at once.
fn misplaced(member: &Member<'_>) -> Option<Problem> {
    let home = match &*member.name {
        "condition" => "an item of `next`, beside `step`",
        "next" | "subtasks" => "a step, beside `name`",
        _ => return None,
    };
    let problem = || format!("`{}` has no effect here", member.name);
    let is_set = member.value.kind() != Kind::Null;
    is_set.then(|| {
        member.key.problem("misplaced_key", problem()).with_fix(format!("move it into {home}"))
    })
}

/// Collects without spare room, which would outweigh the one or two items of most steps.
fn tight<T>(mut items: impl Iterator<Item = T>) -> Vec<T> {
    let mut all = Vec::from_iter(items.next());
    all.extend(items);
    all.shrink_to_fit();
    all
}

/// The keys that an orchestration center writes beside `steps`.
const WITHOUT_STEPS: [&str; 9] = [
    "id",
    "name",
    "description",
    "created_at",
    "tags",
    "user_intent",
    "related_preflow",
    "source",
    "workflow_host",
];

/// The keys that it writes in a task and that mean nothing to a run.
const OF_TASKS: [&str; 5] = ["task_id", "status", "binding", "role_version", "binding_group"];

/// Other words for the keys whose silent loss would change what runs.
const SYNONYMS: [(&str, &str); 9] = [
    ("when", "condition"),
    ("if", "condition"),
    ("cond", "condition"),
    ("guard", "condition"),
    ("条件", "condition"),
    ("tasks", "subtasks"),
    ("task", "subtasks"),
    ("next_step", "next"),
    ("next_steps", "next"),
];
