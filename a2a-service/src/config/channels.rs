//! `channels.yaml`: which channel serves which path of the custom entry.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::channel::PlatformChannel;

/// The channels of the custom entry and their paths.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChannelsConfig {
    /// The channels. Without any there is one, `mobile_bank`, in the built-in format.
    pub channels: Vec<ChannelEntry>,
    /// The paths, tried in order. Without any, the default channel serves the built-in path.
    pub routes: Vec<ChannelRoute>,
    /// The `route_key` of a route that has none.
    pub default_route_key: String,
    /// The channel of the built-in path, and of a route that has neither `channel` nor `route_key`.
    pub default_channel: String,
}

impl ChannelsConfig {
    pub(crate) const BUILT_IN: &str = "mobile_bank";
}

impl Default for ChannelsConfig {
    fn default() -> Self {
        Self {
            channels: Vec::new(),
            routes: Vec::new(),
            default_route_key: Self::BUILT_IN.into(),
            default_channel: Self::BUILT_IN.into(),
        }
    }
}

/// Gives a registered channel a name for routes to use.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct ChannelEntry {
    /// The name in routes.
    pub name: String,
    /// The name under which the channel is registered.
    #[serde(default = "built_in_class")]
    pub class: String,
}

/// One path of the custom entry.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct ChannelRoute {
    /// Names the route in logs.
    #[serde(default)]
    pub route_key: Option<String>,
    /// The start of the path.
    #[serde(default)]
    pub prefix: String,
    /// The rest of the path, in which `{name}` captures one segment.
    #[serde(alias = "path")]
    pub path_template: String,
    /// The channel, if it is not named like the route.
    #[serde(default)]
    pub channel: Option<String>,
}

fn built_in_class() -> String {
    PlatformChannel::CLASS.into()
}
