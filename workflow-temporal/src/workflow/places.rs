//! Keeps a run's remote tasks under each agent's cap and under the run's own.

use std::collections::{BTreeMap, VecDeque};

use a2a_spec::Text;
use workflow_engine::machine::Ticket;

use crate::limits::REMOTE_TASKS;
use crate::wire::Caps;

pub(super) struct Places {
    caps: Caps,
    agents: BTreeMap<Text, Agent>,
    /// By job, the agent at which it has a place.
    held: BTreeMap<usize, Text>,
}

#[derive(Default)]
struct Agent {
    tasks: usize,
    queue: VecDeque<Ticket>,
}

impl Places {
    pub(super) fn new(caps: Caps) -> Self {
        Self { caps, agents: BTreeMap::new(), held: BTreeMap::new() }
    }

    /// A job that has a place gives it up and is the next to get one.
    pub(super) fn queue(&mut self, ticket: Ticket, agent: Text) {
        let had_place = self.release(ticket.job);
        let queue = &mut self.agents.entry(agent).or_default().queue;
        if had_place { queue.push_front(ticket) } else { queue.push_back(ticket) }
    }

    /// Gives a place to a queued job that is still `wanted`, if one is free.
    pub(super) fn grant(&mut self, wanted: impl Fn(Ticket) -> bool) -> Option<Ticket> {
        if self.held.len() >= REMOTE_TASKS {
            return None;
        }
        let (ticket, name) = self.agents.iter_mut().find_map(|(name, agent)| {
            self.caps.get(name).is_none_or(|cap| agent.tasks < *cap).then_some(())?;
            let ticket = std::iter::from_fn(|| agent.queue.pop_front()).find(|it| wanted(*it))?;
            Some((ticket, name.clone()))
        })?;
        self.occupy(ticket.job, &name);
        Some(ticket)
    }

    /// Counts a task that is at its agent already.
    pub(super) fn occupy(&mut self, job: usize, agent: &Text) {
        if self.held.insert(job, agent.clone()).is_none() {
            self.agents.entry(agent.clone()).or_default().tasks += 1;
        }
    }

    /// Tells whether the job had a place.
    pub(super) fn release(&mut self, job: usize) -> bool {
        let agent = self.held.remove(&job).and_then(|name| self.agents.get_mut(&name));
        agent.map(|agent| agent.tasks -= 1).is_some()
    }

    /// Takes any job out of the queues, place or not.
    pub(super) fn turn_away(&mut self) -> Option<Ticket> {
        self.agents.values_mut().find_map(|agent| agent.queue.pop_front())
    }
}
