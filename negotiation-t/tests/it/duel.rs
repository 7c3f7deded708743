//! Our host against our agent, over a wire that repeats, delays and mangles messages.

use std::collections::BTreeMap;

use a2a_spec::{Json, Message, Part, TaskState};
use negotiation_t::{
    Extension, Host, HostError, Item, Mode, Negotiation, NegotiationContext, Observed, Outcome,
    Performative, Proposal, Propose, Received, Reply, Terms,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::{activated, altered, ask_for_area, from_host, negotiation, stored, task_in};

#[test]
fn both_end_and_neither_is_fooled() {
    let config = Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    };
    let endings = std::cell::RefCell::new(BTreeMap::<_, u32>::new());
    let outcome = TestRunner::new(config).run(&script(), |script| {
        let mut duel = Duel::new(script);
        let ending = duel.play();
        duel.check(&ending);
        *endings.borrow_mut().entry(ending.unwrap_or_else(|error| error.name())).or_default() += 1;
        Ok(())
    });
    outcome.unwrap();

    // The scripts must reach the interesting ends, or the checks above prove little.
    let reached: Vec<_> = endings.into_inner().into_keys().collect();
    let expected = [
        "budget_exhausted",
        "completed",
        "duplicate_propose",
        "failed",
        "invalid_progression",
        "invalid_propose",
        "negotiation.aborted",
        "stopped",
        "timeout",
    ];
    assert_eq!(reached, expected);
}

#[derive(Clone, Debug)]
struct Script {
    mode: Mode,
    budget: u32,
    max_rounds: u32,
    /// How often the agent would like to propose.
    wishes: u32,
    /// The host's decisions. `None` stops.
    decisions: Vec<Option<Performative>>,
    faults: Vec<Fault>,
}

/// What the wire does to one message.
#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    Twice,
    /// An earlier message in this direction arrives, before the real one or instead of it.
    Stale {
        index: usize,
        instead: bool,
    },
    /// A mangled copy arrives, before the real one or instead of it.
    Mangled {
        how: u8,
        instead: bool,
    },
}

fn script() -> impl Strategy<Value = Script> {
    let decision = prop_oneof![
        5 => Just(Some(Performative::Accept)),
        3 => Just(Some(Performative::Reject)),
        1 => Just(Some(Performative::Abort)),
        1 => Just(None),
    ];
    let fault = prop_oneof![
        10 => Just(Fault::None),
        1 => Just(Fault::Twice),
        3 => (0..4usize, any::<bool>()).prop_map(|(index, instead)| Fault::Stale { index, instead }),
        2 => (0..6u8, any::<bool>()).prop_map(|(how, instead)| Fault::Mangled { how, instead }),
    ];
    let mode = prop_oneof![Just(Mode::TaskBound), Just(Mode::TaskFree)];
    // Mostly long, since a reply is stale rather than repeated only from the third round on.
    let count = || prop_oneof![1 => 1..5u32, 2 => Just(5)];
    let lists = (prop::collection::vec(decision, 5), prop::collection::vec(fault, 8..16));
    (mode, count(), count(), count(), lists).prop_map(
        |(mode, budget, max_rounds, wishes, (decisions, faults))| Script {
            mode,
            budget,
            max_rounds,
            wishes,
            decisions,
            faults,
        },
    )
}

struct Duel {
    script: Script,
    host: Host,
    agent: Negotiation,
    to_host: Vec<Message>,
    to_agent: Vec<Message>,
    /// What the host decided, and what the agent took, by round.
    decided: BTreeMap<u32, Performative>,
    taken: BTreeMap<u32, Performative>,
}

impl Duel {
    fn new(script: Script) -> Self {
        let terms = Terms { max_rounds: script.max_rounds, ..Terms::default() };
        let (host, agent) =
            (Host::new(&activated(), script.budget), negotiation(script.mode, terms));
        let (decided, taken) = Default::default();
        Self { script, host, agent, to_host: Vec::new(), to_agent: Vec::new(), decided, taken }
    }

    /// Runs until the host ends, which it must within a number of looks that its deadline allows.
    fn play(&mut self) -> Result<&'static str, HostError> {
        self.agent.propose(&ask_for_area()).expect("a first round");
        for _ in 0..30 {
            (self.host, self.agent) = (stored(&self.host), stored(&self.agent));
            let Some(proposal) = self.agent.open_proposal() else { return self.take_result() };
            for message in carry(&mut self.script.faults, &mut self.to_host, proposal) {
                let Observed::Ask(proposal) = self.show_host(TaskState::InputRequired, message)?
                else {
                    continue;
                };
                let Some(reply) = self.decide(&proposal) else { return Ok("stopped") };
                self.host.reply(&reply.extensions, &reply.metadata).expect("a reply built from it");
                for message in carry(&mut self.script.faults, &mut self.to_agent, reply) {
                    self.show_agent(&message);
                }
            }
        }
        let last_round = self.agent.context().round;
        assert!(self.decided.contains_key(&last_round), "only a lost reply may stall them");
        Ok("timeout")
    }

    fn show_host(&mut self, state: TaskState, message: Message) -> Result<Observed, HostError> {
        match self.script.mode {
            Mode::TaskBound => self.host.observe_task(&task_in(state, message)),
            Mode::TaskFree => self.host.observe_message(&message),
        }
    }

    /// The agent answers even an Abort with `COMPLETED`, as some do.
    fn take_result(&mut self) -> Result<&'static str, HostError> {
        let observed =
            self.show_host(TaskState::Completed, Message::agent([Part::text("done")]))?;
        assert_eq!(observed, Observed::Nothing);
        Ok(if self.agent.outcome() == Some(Outcome::Rejected) { "failed" } else { "completed" })
    }

    fn decide(&mut self, proposal: &Proposal) -> Option<Message> {
        let round = proposal.context().round;
        let decision = self.script.decisions.pop().flatten()?;
        assert_eq!(self.decided.insert(round, decision), None, "round {round} was answered twice");
        let words = format!("round {round}");
        let reply = match decision {
            Performative::Accept => proposal.confirm(words),
            Performative::Reject => proposal.reject(words),
            _ => proposal.abort(words),
        };
        Some(from_host(self.script.mode, &reply.expect("a valid answer")))
    }

    fn show_agent(&mut self, message: &Message) {
        let (round, before) = (self.agent.context().round, self.agent.clone());
        let (performative, words) = match self.agent.receive(message) {
            Err(_) | Ok(Received::Duplicate) => return assert_eq!(self.agent, before),
            Ok(Received::Accepted(reply)) => (Performative::Accept, words_of(reply)),
            Ok(Received::Rejected(reply)) => (Performative::Reject, words_of(reply)),
            Ok(Received::Aborted { reason }) => (Performative::Abort, reason),
        };
        assert_eq!(words, format!("round {round}"), "the reply to another round was taken");
        assert_eq!(self.taken.insert(round, performative), None, "round {round} was taken twice");
        let next = Propose::Feasibility {
            description: "Not as asked".into(),
            evaluate: Vec::new(),
            alternative: vec![Item::new("Proposal", "half")],
            confirm: None,
        };
        if performative != Performative::Abort
            && (round >= self.script.wishes || self.agent.propose(&next).is_err())
        {
            self.agent.conclude().expect("the last round is answered");
        }
    }

    fn check(&mut self, ending: &Result<&'static str, HostError>) {
        // The host's cancel ends a bound negotiation, and expiry a task-free one.
        self.agent.abandon("the host is gone");
        let outcome = self.agent.outcome().expect("the agent has ended");
        let last = self.decided.get(&self.agent.context().round);

        assert!(self.decided.len() <= self.script.budget as usize);
        assert!(self.taken.iter().all(|(round, taken)| self.decided.get(round) == Some(taken)));
        assert!(outcome != Outcome::Agreed || last == Some(&Performative::Accept));
        assert!(*ending != Ok("completed") || outcome == Outcome::Agreed);
        if self.decided.values().any(|&decision| decision == Performative::Abort) {
            assert_eq!(*ending, Err(HostError::Aborted));
            assert_ne!(outcome, Outcome::Agreed);
        }
    }
}

fn words_of(reply: Reply) -> String {
    match reply {
        Reply::Information(items) => items[0].filled().unwrap_or_default().to_owned(),
        other => other.to_string(),
    }
}

/// What arrives when `message` is sent.
fn carry(faults: &mut Vec<Fault>, earlier: &mut Vec<Message>, message: Message) -> Vec<Message> {
    earlier.push(message.clone());
    let (extra, instead) = match faults.pop().unwrap_or(Fault::None) {
        Fault::None => return vec![message],
        Fault::Twice => (message.clone(), false),
        Fault::Stale { index, instead } => (earlier[index % earlier.len()].clone(), instead),
        Fault::Mangled { how, instead } => (mangled(&message, how), instead),
    };
    if instead { vec![extra] } else { vec![extra, message] }
}

fn mangled(message: &Message, how: u8) -> Message {
    let replaced = |key: &str, value| Message {
        metadata: message.metadata.clone().with(key, value),
        ..message.clone()
    };
    match how {
        0 => replaced(NegotiationContext::KEY, Json::null()),
        1 => replaced(NegotiationContext::KEY, Json::string("round 1")),
        2 => replaced(Extension::Negotiation.uri(), Json::null()),
        3 => altered(message, |context| context.round = 0),
        4 => altered(message, |context| context.round = context.max_rounds + 1),
        _ => altered(message, |context| {
            let accepts = context.performative == Performative::Accept;
            context.performative =
                if accepts { Performative::Reject } else { Performative::Accept };
        }),
    }
}
