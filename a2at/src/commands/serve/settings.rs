//! The service's settings: options, then the environment, then `.env`, then the config file.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use a2a_files::Variables;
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
        let file = Some(Path::new(".env")).filter(|path| path.is_file()).map(Variables::read);
        let (file, malformed) = (file.transpose()?.unwrap_or_default(), OnceCell::new());
        let in_file = |name: &str| file.get(name).map_err(|it| drop(malformed.set(it))).ok()?;
        let applied = config.apply_env(&|name| {
            // Kubernetes sets REDIS_PORT to a URL wherever there is a service named redis.
            let overruled =
                self.store.is_some() && matches!(name, "REDIS_PORT" | "RUNTIME_DB_ENABLED");
            std::env::var(name)
                .ok()
                .or_else(|| in_file(name).map(Into::into))
                .filter(|_| !overruled)
        });
        malformed.into_inner().map_or(applied, Err)?;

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
