//! A run's events as they happen: JSON lines on stdout, or progress on stderr.

use std::time::Duration;

use a2a_spec::Text;
use console::{style, truncate_str};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressStyle};
use workflow_engine::{Event, EventKind, Moment, TaskStatus};

use crate::terminal::{duration, note, one_line, say_json_lines};

pub(crate) struct Progress {
    json: bool,
    /// The steps under way, redrawn in place below the lines. Hidden without a terminal.
    board: ProgressBar,
    running: IndexMap<Text, Step>,
    /// Lines that wait for a prompt to leave the screen.
    lines: Vec<String>,
    paused: bool,
}

struct Step {
    started: Moment,
    latest: String,
}

impl Progress {
    pub(crate) fn new(json: bool) -> Self {
        let board = if json { ProgressBar::hidden() } else { board() };
        Self { json, board, running: IndexMap::new(), lines: Vec::new(), paused: false }
    }

    pub(crate) fn show(&mut self, events: &[Event]) {
        if self.json {
            // A reader that has gone away must not stop a run halfway through a repair.
            let _ = say_json_lines(events);
            return;
        }
        for event in events {
            let line = self.observe(event);
            self.lines.extend(line);
        }
        self.draw();
    }

    /// Leaves the screen to a prompt, or takes it back.
    pub(crate) fn pause(&mut self, paused: bool) {
        if self.json || self.paused == paused {
            return;
        }
        self.paused = paused;
        if paused {
            self.board.finish_and_clear();
        } else {
            self.board = board();
            self.draw();
        }
    }

    fn observe(&mut self, event: &Event) -> Option<String> {
        let line = |mark: console::StyledObject<&str>, step: &str, text: &str| {
            Some(format!("{} {}  {}", mark.for_stderr(), one_line(step), one_line(text)))
        };
        match &event.kind {
            EventKind::Start { workflow, steps } => {
                Some(format!("Running {} ({steps} steps)", one_line(workflow)))
            }
            EventKind::StepStart { step } => {
                self.running
                    .insert(step.clone(), Step { started: event.at, latest: String::new() });
                None
            }
            EventKind::AgentRequest { task, .. } => self.update(event, &task.step, &task.agent),
            EventKind::AgentStatusUpdate { task, text, .. }
            | EventKind::AgentArtifactUpdate { task, text, .. } => {
                self.update(event, &task.step, text)
            }
            EventKind::StepComplete { step, .. } => {
                line(style("✓").green(), step, &self.end(event, step))
            }
            EventKind::StepFailed { step, .. } => {
                line(style("✗").red(), step, &self.end(event, step))
            }
            EventKind::TaskResponse { entry, .. } if entry.status == TaskStatus::Failed => {
                line(style("!").red(), &entry.step, &format!("{}: {}", entry.agent, entry.error))
            }
            EventKind::RouteDecision { step, next, conditional: true, allowed, reason, .. } => {
                let verdict = if *allowed { "allowed" } else { "denied" };
                line(style("→").cyan(), step, &format!("{next} {verdict}: {reason}"))
            }
            EventKind::NegotiationRequest { task, exchange, .. } => line(
                style("↔").yellow(),
                &task.step,
                &format!("{} made proposal {exchange}", task.agent),
            ),
            EventKind::TaskRetry { task, attempt, cause } => {
                line(style("↻").yellow(), &task.step, &format!("attempt {attempt} after: {cause}"))
            }
            EventKind::CleanupFailed { task, error, .. } => {
                let text = format!("a task of {} was not stopped: {error}", task.agent);
                line(style("!").red(), &task.step, &text)
            }
            _ => None,
        }
    }

    fn update(&mut self, event: &Event, step: &Text, text: &str) -> Option<String> {
        if !text.is_empty() && !self.board.is_hidden() {
            // A resumed run does not announce its steps again.
            let new = || Step { started: event.at, latest: String::new() };
            let latest = text.chars().take(LATEST_COLUMNS).collect();
            self.running.entry(step.clone()).or_insert_with(new).latest = latest;
        }
        None
    }

    fn end(&mut self, event: &Event, step: &Text) -> String {
        let step = self.running.swap_remove(step);
        step.map(|step| duration(event.at.since(step.started))).unwrap_or_default()
    }

    fn draw(&mut self) {
        if self.paused {
            return;
        }
        let row = |(name, step): (&Text, &Step)| {
            let latest = truncate_str(&one_line(&step.latest), LATEST_COLUMNS, "…").into_owned();
            format!("· {}  {}", one_line(name), style(latest).for_stderr().dim())
        };
        let mut rows = Vec::from_iter(self.running.iter().take(BOARD_ROWS).map(row));
        if self.running.len() > BOARD_ROWS {
            rows.push(format!("  and {} more", self.running.len() - BOARD_ROWS));
        }
        self.board.set_message(rows.join("\n"));
        if !self.lines.is_empty() {
            let lines = std::mem::take(&mut self.lines).join("\n");
            self.board.suspend(|| note!("{lines}"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.board.finish_and_clear();
        self.paused = false;
        self.draw();
    }
}

fn board() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}\n{spinner} {elapsed}");
    let board = ProgressBar::new_spinner().with_style(style.expect("a valid template"));
    if !board.is_hidden() {
        board.enable_steady_tick(Duration::from_millis(100));
    }
    board
}

const BOARD_ROWS: usize = 12;
const LATEST_COLUMNS: usize = 60;
