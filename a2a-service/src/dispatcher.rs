//! Decides where each event goes, without I/O.

use a2a_files::same_word;
use a2a_spec::{TaskState, Text};

use crate::config::{Profile, RouteConfig};
use crate::event::{NormalizedEvent, Party};
use crate::object::Object;

/// A pure function of event, task and route config. Types and states match in any letter case,
/// with or without `_` and `-`.
#[derive(Clone, Debug)]
pub struct RouteDispatcher {
    profile: Profile,
    max_cascade_depth: u32,
}

impl RouteDispatcher {
    /// The dispatcher of the agent whose card is named `agent_name`.
    pub fn new(config: &RouteConfig, agent_name: &str) -> Self {
        let profile = config.profiles.get(agent_name).unwrap_or(&config.default_profile);
        Self { profile: profile.clone(), max_cascade_depth: config.max_cascade_depth }
    }

    /// Where `event` goes. `task` is the one that the turn continues, if any.
    pub fn route(&self, event: &NormalizedEvent, task: Option<&ContinuedTask>) -> Target {
        match event.source {
            Party::Requester => self.route_request(task),
            Party::LocalAgent => self.route_local(event),
            Party::RemoteAgent => self.route_remote(event),
        }
    }

    /// How many delegations may follow one another.
    pub fn max_cascade_depth(&self) -> u32 {
        self.max_cascade_depth
    }

    /// The remote for an event that names none.
    pub fn default_remote_agent(&self) -> &Text {
        &self.profile.local_agent.default_remote_agent
    }

    fn route_request(&self, task: Option<&ContinuedTask>) -> Target {
        let suspended = &self.profile.requester.suspended_states;
        task.filter(|task| has(suspended, state_name(task.state)))
            .and_then(|task| task.waiting_remote.clone())
            .map_or(Target::LocalAgent, Target::RemoteAgent)
    }

    fn route_local(&self, event: &NormalizedEvent) -> Target {
        if !has(&self.profile.local_agent.delegate_types, event.kind()) {
            return Target::Requester;
        }
        let named = event.event.data.text("agent_key").map(|key| Text::from(&*key));
        Target::RemoteAgent(named.unwrap_or_else(|| self.default_remote_agent().clone()))
    }

    fn route_remote(&self, event: &NormalizedEvent) -> Target {
        let rules = &self.profile.remote_agent;
        let mapped = || {
            let mut entries = rules.frame_type_map.iter();
            entries.find_map(|(kind, frame)| same_word(kind, event.kind()).then_some(frame))
        };
        let frame_type = event.frame_type.as_ref().or_else(mapped);
        if has(&rules.terminal_frame_types, frame_type.unwrap_or(&rules.default_frame_type)) {
            Target::LocalAgent
        } else {
            Target::Requester
        }
    }
}

/// What routing needs to know about a task that a message continues.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContinuedTask {
    /// Its state when the message came.
    pub state: TaskState,
    /// The remote agent that waits for the message.
    pub waiting_remote: Option<Text>,
}

/// Where an event goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// To the caller.
    Requester,
    /// To the agent at this node.
    LocalAgent,
    /// To the remote agent of this name.
    RemoteAgent(Text),
}

impl Target {
    /// The side whose handler gets the event.
    pub(crate) fn party(&self) -> Party {
        match self {
            Self::Requester => Party::Requester,
            Self::LocalAgent => Party::LocalAgent,
            Self::RemoteAgent(_) => Party::RemoteAgent,
        }
    }
}

/// A state's name without `TASK_STATE_`.
pub(crate) fn state_name(state: TaskState) -> &'static str {
    &state.name()["TASK_STATE_".len()..]
}

fn has(names: &[Text], wanted: &str) -> bool {
    names.iter().any(|name| same_word(name, wanted))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Event;

    fn dispatcher(yaml: &str) -> RouteDispatcher {
        let document = a2a_files::Document::parse("routes.yaml", yaml).unwrap();
        RouteDispatcher::new(&document.decode().unwrap(), "planner")
    }

    fn route(dispatcher: &RouteDispatcher, source: Party, event: Event) -> Target {
        dispatcher.route(&NormalizedEvent::new(source, event), None)
    }

    fn remote(name: &str) -> Target {
        Target::RemoteAgent(name.into())
    }

    #[test]
    fn a_request_reaches_a_remote_only_while_that_remote_waits() {
        let request = NormalizedEvent::new(Party::Requester, Event::new("request"));
        let only_auth = "default_profile: {requester: {suspended_states: [auth-required]}}";
        for (yaml, state, waiting, expected) in [
            ("{}", TaskState::InputRequired, Some("travel"), remote("travel")),
            ("{}", TaskState::AuthRequired, Some("travel"), remote("travel")),
            ("{}", TaskState::InputRequired, None, Target::LocalAgent),
            ("{}", TaskState::Working, Some("travel"), Target::LocalAgent),
            (only_auth, TaskState::InputRequired, Some("travel"), Target::LocalAgent),
            (only_auth, TaskState::AuthRequired, Some("travel"), remote("travel")),
        ] {
            let task = ContinuedTask { state, waiting_remote: waiting.map(Text::from) };
            assert_eq!(dispatcher(yaml).route(&request, Some(&task)), expected, "{yaml} {state}");
        }
        assert_eq!(dispatcher("{}").route(&request, None), Target::LocalAgent);
    }

    #[test]
    fn delegate_types_and_keys_choose_the_remote() {
        let defaults = dispatcher("{}");
        let local = |dispatcher, event| route(dispatcher, Party::LocalAgent, event);
        assert_eq!(local(&defaults, Event::new("think_chunk")), Target::Requester);
        assert_eq!(local(&defaults, Event::new("multi_delegate")), remote("versatile_adapter"));
        let keyed = Event::delegate("x").with_text("agent_key", "travel");
        assert_eq!(local(&defaults, keyed), remote("travel"));

        let custom = dispatcher(
            "default_profile: {local_agent: {delegate_types: [handoff], default_remote_agent: desk}}",
        );
        assert_eq!(local(&custom, Event::new("handoff")), remote("desk"));
        assert_eq!(local(&custom, Event::delegate("x")), Target::Requester);
    }

    #[test]
    fn frame_types_say_which_remote_events_are_terminal() {
        let rules =
            |rules: &str| dispatcher(&format!("default_profile: {{remote_agent: {rules}}}"));
        for (yaml, kind, expected) in [
            ("{}", "COMPLETED", Target::LocalAgent),
            ("{}", "FAILED", Target::LocalAgent),
            ("{}", "INPUT_REQUIRED", Target::Requester),
            ("{}", "artifact", Target::Requester),
            ("{terminal_frame_types: [control-completed]}", "COMPLETED", Target::LocalAgent),
            (
                "{frame_type_map: {inputRequired: ControlFailed}}",
                "INPUT_REQUIRED",
                Target::LocalAgent,
            ),
            ("{terminal_frame_types: [DATA]}", "artifact", Target::LocalAgent),
            ("{terminal_frame_types: [DATA]}", "COMPLETED", Target::Requester),
            ("{frame_type_map: {WORKING: CONTROL_FAILED}}", "WORKING", Target::LocalAgent),
            ("{frame_type_map: {WORKING: CONTROL_FAILED}}", "FAILED", Target::Requester),
            ("{default_frame_type: CONTROL_FAILED}", "NOVEL", Target::LocalAgent),
        ] {
            let target = route(&rules(yaml), Party::RemoteAgent, Event::new(kind));
            assert_eq!(target, expected, "{yaml} {kind}");
        }

        let mut event = NormalizedEvent::new(Party::RemoteAgent, Event::new("WORKING"));
        event.frame_type = Some("CONTROL_COMPLETED".into());
        assert_eq!(rules("{}").route(&event, None), Target::LocalAgent);
    }

    #[test]
    fn a_named_profile_fills_its_gaps_from_the_built_in_defaults() {
        let dispatcher = dispatcher(
            "default_profile: {local_agent: {delegate_types: []}}\n\
             profiles: {planner: {local_agent: {default_remote_agent: desk}}}",
        );
        assert_eq!(route(&dispatcher, Party::LocalAgent, Event::delegate("x")), remote("desk"));
    }
}
