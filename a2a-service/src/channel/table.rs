//! From a path to its channel.

use std::collections::BTreeMap;
use std::sync::Arc;

use a2a_files::{Problem, Problems, path};
use a2a_spec::Text;
use percent_encoding::percent_decode_str;

use super::{Channel, PlatformChannel};
use crate::config::{ChannelRoute, ChannelsConfig};

/// Channels by their registered names.
pub(crate) type Channels = BTreeMap<String, Arc<dyn Channel>>;

/// The routes of the custom entry, in the order in which they are tried.
pub(crate) struct ChannelTable {
    routes: Vec<Route>,
}

impl ChannelTable {
    pub(crate) fn new(config: &ChannelsConfig, classes: &Channels) -> Result<Self, Problems> {
        let mut problems = Problems::new();
        let mut channels = Channels::new();
        if config.channels.is_empty() {
            channels.insert(ChannelsConfig::BUILT_IN.into(), Arc::new(PlatformChannel));
        }
        for (at, entry) in config.channels.iter().enumerate() {
            let channel = classes.get(&entry.class).cloned().unwrap_or_else(|| {
                problems.push(unknown(&entry.class, classes).at(path!["channels", at, "class"]));
                Arc::new(PlatformChannel)
            });
            channels.insert(entry.name.clone(), channel);
        }

        let built_in = [ChannelRoute {
            route_key: None,
            prefix: "/v1".into(),
            path_template: "/{project_id}/agents/{agent_id}/conversations/{conversation_id}".into(),
            channel: None,
        }];
        let listed = if config.routes.is_empty() { &built_in[..] } else { &config.routes };
        let mut routes = Vec::new();
        for (at, route) in listed.iter().enumerate() {
            let (name, place) = match (&route.channel, &route.route_key) {
                (Some(name), _) => (name, path!["routes", at, "channel"]),
                (None, Some(name)) => (name, path!["routes", at, "route_key"]),
                (None, None) => (&config.default_channel, path!["default_channel"]),
            };
            let Some(channel) = channels.get(name).cloned() else {
                problems.push(unknown(name, &channels).at(place));
                continue;
            };
            routes.push(Route {
                key: route.route_key.as_ref().unwrap_or(&config.default_route_key).into(),
                template: format!("{}/{}", route.prefix, route.path_template),
                channel,
            });
        }
        problems.or(Self { routes })
    }

    pub(crate) fn find(&self, path: &str) -> Option<Matched<'_>> {
        self.routes.iter().find_map(|route| {
            let variables = capture(&route.template, path)?;
            Some(Matched { key: &route.key, channel: &route.channel, variables })
        })
    }
}

pub(crate) struct Matched<'a> {
    pub(crate) key: &'a Text,
    pub(crate) channel: &'a Arc<dyn Channel>,
    pub(crate) variables: BTreeMap<String, String>,
}

struct Route {
    key: Text,
    template: String,
    channel: Arc<dyn Channel>,
}

fn capture(template: &str, path: &str) -> Option<BTreeMap<String, String>> {
    let mut given = segments(path).map(|segment| percent_decode_str(segment).decode_utf8().ok());
    let mut variables = BTreeMap::new();
    for expected in segments(template) {
        let segment = given.next()??;
        match expected.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => drop(variables.insert(name.to_owned(), segment.into_owned())),
            None if segment == expected => {}
            None => return None,
        }
    }
    given.next().is_none().then_some(variables)
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

fn unknown(name: &str, known: &Channels) -> Problem {
    Problem::new("unknown_channel", format!("no channel is named {name:?}"))
        .suggesting(name, known.keys().map(String::as_str))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_match_segment_by_segment() {
        let found = capture("/v1/{a}/x/{b}", "//v1/%E4%B8%AD/x/c%2Fd/").unwrap();
        assert_eq!(Vec::from_iter(found.values()), ["中", "c/d"]);
        for path in ["/v1/a/x", "/v1/a/y/b", "/v1/a/x/b/c", "/v1/%FF/x/b"] {
            assert_eq!(capture("/v1/{a}/x/{b}", path), None, "{path}");
        }
    }
}
