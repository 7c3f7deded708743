//! Tests of the public API.

mod agent;
mod duel;
mod host;
mod intake;

use a2a_spec::{Message, Role, Task, TaskId, TaskState, TaskStatus, Text};
use negotiation_t::{
    Extension, Item, Mode, Negotiation, NegotiationContext, Prompt, Proposal, Propose, Terms,
};

const CONTEXT: &str = "context-1";

fn activated() -> [Text; 1] {
    [Extension::Negotiation.uri().into()]
}

fn task_id(mode: Mode) -> Option<TaskId> {
    (mode == Mode::TaskBound).then(|| "task-1".into())
}

fn negotiation(mode: Mode, terms: Terms) -> Negotiation {
    Negotiation::new(&activated(), CONTEXT.into(), task_id(mode), terms).expect("it is activated")
}

fn ask_for_area() -> Propose {
    Propose::information([Item::new("Area", "a district")])
}

fn proposal_in(message: &Message) -> Proposal {
    Proposal::from_layers([&message.metadata]).expect("a valid proposal").expect("a proposal")
}

fn from_host(mode: Mode, reply: &Prompt) -> Message {
    Message { task_id: task_id(mode), ..reply.to_message(Role::User).with_context(CONTEXT) }
}

fn task_in(state: TaskState, message: Message) -> Task {
    Task { status: TaskStatus::now(state).with_message(message), ..Task::default() }
}

fn altered(message: &Message, change: impl FnOnce(&mut NegotiationContext)) -> Message {
    let mut message = message.clone();
    if let Ok(Some(mut context)) = NegotiationContext::from_metadata(&message.metadata) {
        change(&mut context);
        message.metadata.insert(NegotiationContext::KEY, context.to_json());
    }
    message
}

/// The value after a trip through storage.
fn stored<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).expect("JSON")).expect("its own JSON")
}
