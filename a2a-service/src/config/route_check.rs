//! Finds the slips in a route config with which a question would never get its answer, or an agent
//! its result.

use a2a_files::{Problem, Problems, near_miss, path, same_word};

use super::routes::{Profile, RemoteAgentRules, RouteConfig, STATES};
use crate::event::kind;

impl RouteConfig {
    pub(crate) fn check(&self, agent_name: &str) -> Result<(), Problems> {
        let mut problems = Problems::new();
        let named = self.profiles.iter().map(|(name, it)| (path!["profiles", name], it));
        for (place, profile) in named.chain([(path!["default_profile"], &self.default_profile)]) {
            problems.extend(slips(profile).into_iter().map(|problem| {
                let at = [&place[..], &problem.path].concat();
                problem.at(at)
            }));
        }
        if let Some(written) = self.profiles.keys().find(|name| same_word(name, agent_name))
            && !self.profiles.contains_key(agent_name)
        {
            problems.push(slip("card", written, agent_name).at(path!["profiles", written]));
        }
        problems.or(())
    }
}

/// Handlers of the user's own may bring further types, so of those only near misses are refused.
fn slips(Profile { requester, local_agent, remote_agent }: &Profile) -> Vec<Problem> {
    let mut found = Vec::new();
    for (index, state) in requester.suspended_states.iter().enumerate() {
        if !STATES.iter().any(|known| same_word(known, state)) {
            let problem = Problem::new("unknown_value", format!("unknown state `{state}`"));
            let at = path!["requester", "suspended_states", index];
            found.push(problem.suggesting(state, STATES).at(at));
        }
    }
    for (index, written) in local_agent.delegate_types.iter().enumerate() {
        let at = path!["local_agent", "delegate_types", index];
        found.extend(meant(written, &kind::DELEGATIONS).map(|it| slip("type", written, it).at(at)));
    }
    let keys = [&STATES[..], &["ARTIFACT"]].concat();
    for written in remote_agent.frame_type_map.keys() {
        let at = path!["remote_agent", "frame_type_map", &**written];
        found.extend(meant(written, &keys).map(|it| slip("state", written, it).at(at)));
    }
    found.extend(unreached_terminals(remote_agent));
    found
}

fn unreached_terminals(rules: &RemoteAgentRules) -> impl Iterator<Item = Problem> {
    let frames = rules.frame_type_map.values().chain([&rules.default_frame_type]);
    let frames = Vec::from_iter(frames.map(|frame| &**frame));
    let built_in = RemoteAgentRules::default().frame_type_map;
    rules.terminal_frame_types.iter().enumerate().filter_map(move |(index, terminal)| {
        let frame = meant(terminal, &frames)?;
        // If the terminal type is one of ours, the slip is in the map.
        let entry = rules.frame_type_map.iter().find(|(_, mapped)| *mapped == frame);
        Some(match entry.filter(|_| built_in.values().any(|it| same_word(it, terminal))) {
            Some((key, _)) => slip("frame type", frame, terminal).at(path![
                "remote_agent",
                "frame_type_map",
                &**key
            ]),
            None => slip("frame type", terminal, frame).at(path![
                "remote_agent",
                "terminal_frame_types",
                index
            ]),
        })
    })
}

/// The known word that `written` is not, but for a slip or a prefix.
fn meant<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let differs_by_prefix = |known: &&str| {
        same_word(written, &format!("TASK_STATE_{known}"))
            || same_word(&format!("CONTROL_{written}"), known)
    };
    if known.iter().any(|known| same_word(known, written)) {
        return None;
    }
    near_miss(written, known.iter().copied())
        .or_else(|| known.iter().copied().find(differs_by_prefix))
}

fn slip(what: &str, written: &str, meant: &str) -> Problem {
    Problem::new("unknown_value", format!("unknown {what} `{written}`"))
        .with_fix(format!("write `{meant}`"))
}
