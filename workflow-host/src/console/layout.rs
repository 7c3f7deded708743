//! Where a workflow's steps and edges go on a page.

use std::collections::HashMap;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, NodeLabel, RankDir, WorkControl, WorkError};
use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use workflow_engine::psop::{CheckedWorkflow, StepIndex};

use super::guard::Visitor;
use super::{ApiError, Shared};

/// A drawing of a workflow in CSS pixels: downward, or rightward if it is much wider than long.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Layout {
    /// The width of the whole.
    pub width: i32,
    /// The height of the whole.
    pub height: i32,
    /// Each step, in the workflow's order.
    pub steps: Vec<Frame>,
    /// For each step, its edges in order.
    pub edges: Vec<Vec<Route>>,
}

/// A rectangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Frame {
    /// Its left side.
    pub x: i32,
    /// Its top.
    pub y: i32,
    /// Its width.
    pub width: i32,
    /// Its height.
    pub height: i32,
}

/// The way of one edge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Route {
    /// The points that it passes, as `[x, y]`.
    pub points: Vec<[i32; 2]>,
    /// The room for its condition, if it has one.
    pub label: Option<Frame>,
    /// Where its branch ends, if it leads to no step.
    pub end: Option<Frame>,
}

pub(super) async fn get(
    State(console): Shared,
    visitor: Extension<Visitor>,
    Path(id): Path<String>,
) -> Result<Json<Layout>, ApiError> {
    let workflow = visitor.runs.read(&id).await?.workflow().clone();
    let turn = console.layouts.clone().acquire_owned().await.map_err(ApiError::unavailable)?;
    let drawn = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        Layout::of(&workflow)
    });
    drawn.await.map_err(ApiError::unavailable)?.map(Json).ok_or_else(|| {
        let message = "the workflow has too many steps or long edges to be drawn";
        ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "too_large", message)
    })
}

impl Layout {
    fn of(workflow: &CheckedWorkflow) -> Option<Self> {
        let size = workflow.steps.iter().map(|step| 1 + step.next.len()).sum::<usize>();
        let budget = &mut Budget(MAX_WORK);
        if size > MAX_STEPS_AND_EDGES || rows_crossed(workflow, budget)? > MAX_ROWS_CROSSED {
            return None;
        }
        let downward = Self::toward(RankDir::TB, workflow, budget)?;
        // Steps are wide, so many in parallel take far less room in a column than in a row.
        if downward.width > MAX_ROW.max(downward.height) {
            return Self::toward(RankDir::LR, workflow, budget).or(Some(downward));
        }
        Some(downward)
    }

    fn toward(direction: RankDir, workflow: &CheckedWorkflow, budget: &mut Budget) -> Option<Self> {
        let mut graph = graph_of(workflow, direction);
        dugong::layout_controlled(&mut graph, budget).ok()?;

        let node = |id: &str| {
            let node = graph.node(id)?;
            Some(Frame::around(node.x?, node.y?, node.width, node.height))
        };
        let route = |link: Link<'_>| {
            let edge = graph.edge(&link.from, &link.to, Some(&link.name))?;
            let label = edge.x.zip(edge.y).filter(|_| !link.condition.is_empty());
            Some(Route {
                points: edge.points.iter().map(|point| [point.x, point.y].map(pixels)).collect(),
                label: label.map(|(x, y)| Frame::around(x, y, edge.width, edge.height)),
                end: link.ends.then(|| node(&link.to)).flatten(),
            })
        };
        let routes = |step| links(workflow, step).map(route).collect::<Option<Vec<_>>>();
        Some(Self {
            width: pixels(graph.graph().width),
            height: pixels(graph.graph().height),
            steps: workflow.indices().map(|step| node(&id_of(step))).collect::<Option<_>>()?,
            edges: workflow.indices().map(routes).collect::<Option<_>>()?,
        })
    }
}

impl Frame {
    fn around(x: f64, y: f64, width: f64, height: f64) -> Self {
        let [x, y, width, height] = [x - width / 2., y - height / 2., width, height].map(pixels);
        Self { x, y, width, height }
    }
}

/// The layout makes nodes for each row that an edge crosses, and its budget prices them too low to
/// bound its memory.
fn rows_crossed(workflow: &CheckedWorkflow, budget: &mut Budget) -> Option<u64> {
    let graph = graph_of(workflow, RankDir::TB);
    let nodes = dugong::rank::plan_controlled(&graph, budget).ok()?.nodes;
    let rows = HashMap::<_, _>::from_iter(nodes.iter().map(|node| (&node.id, node.rank)));
    let row = |id| *rows.get(id)?;
    graph.edges().map(|edge| Some(u64::from(row(&edge.v)?.abs_diff(row(&edge.w)?)))).sum()
}

fn graph_of(
    workflow: &CheckedWorkflow,
    rankdir: RankDir,
) -> Graph<NodeLabel, EdgeLabel, GraphLabel> {
    let sized = |(width, height)| NodeLabel { width, height, ..NodeLabel::default() };
    let mut graph = Graph::new(GraphOptions { multigraph: true, ..GraphOptions::default() });
    graph.set_graph(GraphLabel {
        rankdir,
        nodesep: 24.,
        ranksep: if rankdir == RankDir::TB { 36. } else { 96. },
        edgesep: 16.,
        marginx: 24.,
        marginy: 24.,
        ..GraphLabel::default()
    });
    for step in workflow.indices() {
        graph.set_node(id_of(step), sized(STEP_SIZE));
    }
    for link in workflow.indices().flat_map(|step| links(workflow, step)) {
        if link.ends {
            graph.set_node(link.to.clone(), sized(END_SIZE));
        }
        let (width, height) = room_for(link.condition);
        let label = EdgeLabel { width, height, weight: 1., ..EdgeLabel::default() };
        graph.set_edge_named(link.from, link.to, Some(link.name), Some(label));
    }
    graph
}

/// An edge, by the names that the layout knows. One that ends a branch gets a node of its own.
struct Link<'a> {
    from: String,
    to: String,
    name: String,
    ends: bool,
    condition: &'a str,
}

fn links(workflow: &CheckedWorkflow, step: StepIndex) -> impl Iterator<Item = Link<'_>> {
    let edges = workflow.step(step).next.iter().zip(workflow.targets(step));
    edges.enumerate().map(move |(position, (edge, target))| {
        let name = format!("{}.{position}", step.get());
        Link {
            from: id_of(step),
            to: target.map_or_else(|| name.clone(), id_of),
            name,
            ends: target.is_none(),
            condition: edge.condition.trim(),
        }
    })
}

fn id_of(step: StepIndex) -> String {
    step.get().to_string()
}

/// A generous guess at two lines of 12 px text at most. The page cuts what is longer.
fn room_for(condition: &str) -> (f64, f64) {
    let width = condition.chars().map(|c| if c.is_ascii() { 7. } else { 13. }).sum::<f64>();
    match width {
        0. => (0., 0.),
        ..=170. => (width + 32., 22.),
        _ => (202., 38.),
    }
}

fn pixels(length: f64) -> i32 {
    length.round() as i32
}

/// The work that is left. Its units are the library's, about one for each item that it visits.
struct Budget(usize);

impl WorkControl for Budget {
    fn charge(&mut self, units: usize) -> Result<(), WorkError> {
        self.0 = self.0.checked_sub(units).ok_or(WorkError::Interrupted)?;
        Ok(())
    }
}

pub(super) const AT_ONCE: usize = 2;
const MAX_STEPS_AND_EDGES: usize = 10_000;
const MAX_ROWS_CROSSED: u64 = 20_000;
const MAX_WORK: usize = 100_000_000;
const MAX_ROW: i32 = 2000;
const STEP_SIZE: (f64, f64) = (320., 64.);
const END_SIZE: (f64, f64) = (56., 24.);
