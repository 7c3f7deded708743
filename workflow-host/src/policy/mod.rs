//! Policy files, with which a workflow runs without host code.

mod check;
mod compiler;
mod control;
mod expression;
mod file;
mod model;
mod proposals;
mod routes;
mod table;
mod task_t;
mod tasks;
mod template;
mod template_value;
mod variables;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use a2a_files::{Document, Problem, Problems, Segment, path};
use a2a_spec::AgentCard;
use a2a_t_core::Templates;
use a2a_t_core::llm::{LlmSettings, Model, Settings};
use a2a_transport::net::HttpClient;
use indexmap::IndexMap;
use workflow_engine::psop::Workflow;
use workflow_engine::{CallbackError, ClientBuilder};

use self::check::Selection;
use self::compiler::{Compiler, Delegate};
pub use self::control::{PolicyControl, PolicyControlBuilder};
use self::expression::Expression;
pub use self::file::PolicyFile;
use self::file::{AgentLimits, ProposalDecider, RouteDecider, TaskDecider};
use self::proposals::ProposalRules;
use self::routes::RouteRules;
use self::task_t::Prompts;
use self::tasks::TaskRules;
use self::variables::{Facts, Scope};

/// A [`PolicyFile`] whose expressions and templates have been compiled. Clones share it.
#[derive(Clone)]
pub struct Policy(Arc<Compiled>);

impl Policy {
    /// Reads a JSON or YAML file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Problems> {
        let path = path.as_ref();
        Self::from_document(Document::read(path)?, path.parent().unwrap_or(Path::new("")))
    }

    /// Compiles a document whose relative paths start from `base_dir`.
    pub fn from_document(document: Document, base_dir: &Path) -> Result<Self, Problems> {
        let file: PolicyFile = document.decode()?;
        let root = document.root();
        let needs_model = first_to_decide(&file, None, RouteDecider::Model, ProposalDecider::Model);
        let named = file.model_settings.as_deref();
        let settings_file = named.or(needs_model.as_ref().map(|_| Path::new(".env")));
        let settings_file = settings_file.map(|path| base_dir.join(path));
        let settings = settings_file.as_ref().map_or(Ok(Settings::default()), Settings::from_file);
        let is_absent = settings_file.is_some_and(|path| !path.exists());
        let at = |key: &str, code, error: &a2a_t_core::Error| {
            root.at(&path![key]).problem(code, error.to_string())
        };
        let content = match &settings {
            Ok(settings) => settings.clone(),
            // It is reported when the model is asked for, since a host may bring its own.
            Err(_) if is_absent && needs_model.is_some() => Settings::default(),
            Err(error) => return Err(at("model_settings", "bad_settings", error).into()),
        };
        let (key, templates) = match &file.templates {
            Some(folder) => ("templates", Templates::load(base_dir.join(folder))),
            None => ("model_settings", content.templates()),
        };
        let templates = templates.map_err(|error| at(key, "bad_templates", &error))?;
        let prompts =
            Prompts { templates: templates.with_gate(content.gate), language: content.language };

        let (mut problems, mut selections) = (Problems::new(), Vec::new());
        let mut each = |scope: Scope, add: &mut dyn FnMut(&mut Compiler<'_>)| {
            let nodes = root.get(scope.list()).into_iter().flat_map(|list| list.items());
            for (number, node) in nodes.enumerate() {
                let (problems, selections) = (&mut problems, &mut selections);
                add(&mut Compiler { node, number, scope, problems, selections });
            }
        };
        let (mut tasks, mut routes, mut proposals) =
            <(TaskRules, RouteRules, ProposalRules)>::default();
        each(Scope::Task, &mut |it| tasks.add(&file.tasks[it.number], &prompts, it));
        each(Scope::Route, &mut |it| routes.add(&file.routes[it.number], it));
        each(Scope::Proposal, &mut |it| proposals.add(&file.proposals[it.number], it));

        problems.sorted().or(Self(Arc::new(Compiled {
            needs_callbacks: first_to_decide(
                &file,
                Some(TaskDecider::Callbacks),
                RouteDecider::Callbacks,
                ProposalDecider::Callbacks,
            ),
            needs_model,
            model_settings: settings.map(|settings| settings.llm),
            limit_per_agent: file.max_concurrent_per_agent.map(usize::from),
            limits: file.agents,
            document,
            tasks,
            routes,
            proposals,
            selections,
        })))
    }

    /// Finds what does not fit `workflow` and `cards`, of which there may be none.
    ///
    /// Errors are misspelt names and extensions that a card lacks. Warnings are conditions that no
    /// rule covers (`uncovered_condition`) and rules that cover nothing.
    pub fn check(&self, workflow: &Workflow, cards: &[AgentCard]) -> Problems {
        check::check(&self.0, workflow, cards)
    }

    /// Applies the limits on tasks in flight.
    pub fn limit(&self, mut builder: ClientBuilder) -> ClientBuilder {
        if let Some(limit) = self.0.limit_per_agent {
            builder = builder.max_concurrent_per_agent(limit);
        }
        let limits = self.0.limits.iter();
        let limits = limits.filter_map(|(agent, limits)| Some((agent, limits.max_concurrent?)));
        limits.fold(builder, |builder, (agent, limit)| builder.max_concurrent(agent, limit.get()))
    }

    /// The model of the policy's settings file, if a rule asks one.
    pub(crate) fn configured_model(&self, http: &HttpClient) -> Result<Option<Model>, Problems> {
        let Some(rule) = &self.0.needs_model else { return Ok(None) };
        let settings = self.0.model_settings.clone();
        settings.and_then(|it| model::configured(&it, http)).map(Some).map_err(|error| {
            let problem = Problem::new("no_model", format!("this rule needs a model: {error}"));
            let fix = "set the A2AT_LLM_* variables in the file that `model_settings` names";
            self.0.document.root().at(rule).locate(problem.with_fix(fix).into())
        })
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Policy").field(&self.0.document.name()).finish()
    }
}

struct Compiled {
    document: Document,
    tasks: TaskRules,
    routes: RouteRules,
    proposals: ProposalRules,
    selections: Vec<Selection>,
    limits: IndexMap<String, AgentLimits>,
    limit_per_agent: Option<usize>,
    model_settings: Result<LlmSettings, a2a_t_core::Error>,
    /// The first rule that says `decide: callbacks`.
    needs_callbacks: Option<Vec<Segment>>,
    /// The first rule that says `decide: model`.
    needs_model: Option<Vec<Segment>>,
}

fn first_to_decide(
    file: &PolicyFile,
    task: Option<TaskDecider>,
    route: RouteDecider,
    proposal: ProposalDecider,
) -> Option<Vec<Segment>> {
    let firsts = [
        (Scope::Task, task.and(file.tasks.iter().position(|rule| rule.decide == task))),
        (Scope::Route, file.routes.iter().position(|rule| rule.decide == Some(route))),
        (Scope::Proposal, file.proposals.iter().position(|rule| rule.decide == Some(proposal))),
    ];
    firsts.into_iter().find_map(|(scope, number)| Some(path![scope.list(), number?, "decide"]))
}

/// What the rules say about a condition or a proposal.
enum Ruling<'a, T> {
    Decided(T),
    Delegated(&'a Delegate),
    Uncovered,
}

fn applies(guard: Option<&Expression>, facts: Facts<'_>) -> Result<bool, CallbackError> {
    guard.map_or(Ok(true), |guard| guard.holds(facts))
}
