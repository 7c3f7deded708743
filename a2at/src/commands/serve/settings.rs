//! The service's settings: options, then the environment, then `.env`, then the config file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use a2a_service::ServiceConfig;
use a2a_service::config::HttpUrl;
use anyhow::{anyhow, bail};

#[derive(Debug, clap::Args)]
pub(super) struct Settings {
    /// The service's settings, in JSON or YAML
    config: Option<PathBuf>,
    /// A local agent in another process, which answers each POST with a stream of events
    #[arg(long, value_name = "URL")]
    agent: Option<HttpUrl>,
    /// An agent that may be called, by its JSON-RPC URL or its card's. Repeatable. Without a local
    /// agent, a sole remote gets every message
    #[arg(long, value_name = "NAME=URL")]
    remote: Vec<String>,
    /// The route config
    #[arg(long, value_name = "FILE")]
    routes: Option<PathBuf>,
    /// The channels and paths of the custom entry
    #[arg(long, value_name = "FILE")]
    channels: Option<PathBuf>,
    /// Where tasks are kept [default: service.db in the --state folder]
    #[arg(
        long,
        value_name = "memory|PATH|redis://...",
        env = "A2AT_STORE",
        hide_env_values = true
    )]
    store: Option<String>,
}

impl Settings {
    pub(super) fn read(self, state: &Path) -> anyhow::Result<ServiceConfig> {
        let mut config = self.config.map(ServiceConfig::load).transpose()?.unwrap_or_default();
        let file = dot_env()?;
        config.apply_env(&|name| {
            // Kubernetes sets REDIS_PORT to a URL wherever there is a service named redis.
            let overruled =
                self.store.is_some() && matches!(name, "REDIS_PORT" | "RUNTIME_DB_ENABLED");
            std::env::var(name).ok().or_else(|| file.get(name).cloned()).filter(|_| !overruled)
        })?;

        for remote in self.remote {
            let Some((name, url)) =
                remote.split_once('=').filter(|it| !it.0.is_empty() && !it.0.contains('/'))
            else {
                bail!("--remote takes NAME=URL, such as travel=http://127.0.0.1:8091/");
            };
            let url = url.parse().map_err(|error| anyhow!("--remote {name}: {error}"))?;
            config.remotes.insert(name.into(), url);
        }
        config.agent = self.agent.or(config.agent);
        config.routes = self.routes.or(config.routes);
        config.channels = self.channels.or(config.channels);
        let default = || state.join("service.db").to_string_lossy().into_owned().into();
        config.store = Some(self.store.map(Into::into).or(config.store).unwrap_or_else(default));
        Ok(config)
    }
}

/// Reads each line by itself, as Python does: `APP_NAME=A2A Service` needs no quotes, and `$` and
/// `\` in a password that has none mean nothing.
fn dot_env() -> anyhow::Result<HashMap<String, String>> {
    if !Path::new(".env").is_file() {
        return Ok(HashMap::new());
    }
    let text = a2a_files::read_text(".env")?;
    Ok(text.lines().filter_map(variable).collect())
}

fn variable(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = if value.trim_start().starts_with(['"', '\'']) || value.contains("${") {
        dotenvy::from_read_iter(line.as_bytes()).next()?.ok().map(|(_, value)| value)
    } else {
        None
    }
    .unwrap_or_else(|| {
        value.replace('\t', " ").split(" #").next().unwrap_or_default().trim().into()
    });
    Some((name.trim().to_ascii_uppercase(), value))
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_are_read_as_python_reads_them() {
        for (line, value) in [
            ("NAME=A2A Service  # shown by /health", "A2A Service"),
            ("export name = \"a # b\"", "a # b"),
            ("NAME=pa$s\\w#rd", "pa$s\\w#rd"),
            ("NAME= # none", ""),
        ] {
            assert_eq!(super::variable(line), Some(("NAME".into(), value.into())), "{line}");
        }
    }
}
