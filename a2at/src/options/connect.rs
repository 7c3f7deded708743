//! How to reach agents, centers and a callback host.
//!
//! Options hold paths and names only, because runs store them. Secrets come from the environment.

use std::path::PathBuf;
use std::sync::Arc;

use a2a_spec::{Binding, Connector};
use a2a_transport::Client;
use a2a_transport::net::{HttpClient, PlainHosts, ProtocolLog, TlsPolicy};
use anyhow::{Context, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use credentials::{AuthenticatingConnector, Credentials};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use tracing_subscriber::EnvFilter;
use workflow_engine::centers::{
    AccountAuth, BaseUrl, BearerAuth, OrchestrationClient, RegistryClient,
};
use workflow_host::RemoteControl;

use super::tls::{AgentTls, CallbacksTls, CenterTls, RegistryTls};
use super::{absolute_path, secret};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ConnectOptions {
    #[command(flatten)]
    agents: AgentOptions,
    #[command(flatten)]
    registry: RegistryOptions,
    #[command(flatten)]
    center: CenterOptions,
    #[command(flatten)]
    #[command(
        next_help_heading = "Connection to --callbacks (a token is read from A2AT_CALLBACKS_TOKEN)"
    )]
    callbacks: Box<CallbacksTls>,
}

impl ConnectOptions {
    pub(crate) fn http(&self) -> anyhow::Result<HttpClient> {
        self.agents.http()
    }

    pub(crate) fn connector(&self) -> anyhow::Result<Arc<dyn Connector>> {
        self.agents.connector()
    }

    pub(crate) fn has_credentials(&self) -> bool {
        self.agents.credentials.is_some()
    }

    pub(crate) fn registry(&self, url: &str) -> anyhow::Result<RegistryClient> {
        self.registry.client(url, &self.agents)
    }

    pub(crate) fn center(&self, url: &str) -> anyhow::Result<OrchestrationClient> {
        self.center.client(url, &self.agents)
    }

    pub(crate) fn callbacks(&self, url: &str) -> anyhow::Result<RemoteControl> {
        let tls = self.callbacks.policy(TlsPolicy::insecure, Some(&self.agents.tls))?;
        let host = RemoteControl::new(url, self.agents.http_with(tls))?;
        Ok(match secret("A2AT_CALLBACKS_TOKEN")? {
            Some(token) => host.with_token(token.expose_secret())?,
            None => host,
        })
    }
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Connections to agents")]
pub(crate) struct AgentOptions {
    /// Use this binding [default: the first in the agent's card]
    #[arg(long, ignore_case = true, value_parser = binding())]
    protocol: Option<Binding>,
    /// Logins, tokens and keys for agents; `enc:` values need A2AT_CRED_KEY
    #[arg(long, value_name = "FILE", value_parser = absolute_path())]
    credentials: Option<PathBuf>,
    #[command(flatten)]
    tls: AgentTls,
    /// A run keeps the list that it started with, for whoever resumes it.
    #[arg(skip = std::env::var(PlainHosts::VARIABLE).unwrap_or_default())]
    plain_hosts: String,
}

impl AgentOptions {
    /// The client for agents, their cards and their logins.
    pub(crate) fn http(&self) -> anyhow::Result<HttpClient> {
        Ok(self.http_with(self.tls.policy(TlsPolicy::insecure_any_issuer, None)?))
    }

    fn http_with(&self, tls: TlsPolicy) -> HttpClient {
        let plain_hosts = PlainHosts::from_env().and(&self.plain_hosts);
        HttpClient::builder().tls(tls).plain_hosts(plain_hosts).build()
    }

    /// Calls agents as their cards require. Each connector logs in for itself, so keep it.
    pub(crate) fn connector(&self) -> anyhow::Result<Arc<dyn Connector>> {
        let file = self.credentials.as_ref().map(|path| Credentials::load(path, None));
        let (credentials, http) = (file.transpose()?.unwrap_or_default(), self.http()?);
        let client = self.protocol.into_iter().fold(Client::new(http.clone()), Client::require);
        Ok(Arc::new(AuthenticatingConnector::new(client, credentials, http)))
    }
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Connection to the registry (a token is read from REGISTRY_TOKEN)")]
struct RegistryOptions {
    #[command(flatten)]
    tls: RegistryTls,
}

impl RegistryOptions {
    fn client(&self, url: &str, agents: &AgentOptions) -> anyhow::Result<RegistryClient> {
        let base = url.parse().context("--registry")?;
        let http = agents.http_with(self.tls.policy(TlsPolicy::insecure, Some(&agents.tls))?);
        let client = RegistryClient::new(base, http);
        Ok(match bearer("REGISTRY_TOKEN")? {
            Some(token) => client.with_auth(token),
            None => client,
        })
    }
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Connection to the orchestration center")]
pub(crate) struct CenterOptions {
    /// The account, whose password is read from ORCH_PASSWORD; or set ORCH_TOKEN instead
    #[arg(long, value_name = "NAME", env = "ORCH_USERNAME")]
    center_user: Option<String>,
    #[command(flatten)]
    tls: CenterTls,
}

impl CenterOptions {
    pub(crate) fn client(
        &self,
        url: &str,
        agents: &AgentOptions,
    ) -> anyhow::Result<OrchestrationClient> {
        let base: BaseUrl = url.parse().context("--center")?;
        let http = agents.http_with(self.tls.policy(TlsPolicy::insecure, Some(&agents.tls))?);
        let client = OrchestrationClient::new(base.clone(), http.clone());
        let user = self.center_user.as_deref().filter(|user| !user.is_empty());
        Ok(match (user, secret("ORCH_PASSWORD")?, bearer("ORCH_TOKEN")?) {
            (None, None, None) => client,
            (None, None, Some(token)) => client.with_auth(token),
            (Some(user), Some(password), None) => {
                client.with_auth(Arc::new(AccountAuth::new(&base, user, &password, http)?))
            }
            (_, _, Some(_)) => bail!("give the center an account or ORCH_TOKEN, not both"),
            _ => bail!("a center account needs --center-user or ORCH_USERNAME, and ORCH_PASSWORD"),
        })
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct LogOptions {
    /// Log requests and responses to stderr, with credentials masked
    #[arg(long, global = true, help_heading = "Logging")]
    protocol_log: bool,
}

impl LogOptions {
    /// `filter`, with the protocol log let through if it was asked for, and the model's, which is
    /// silent unless `A2AT_LLM_DETAIL_LOG_ENABLED` is set.
    pub(crate) fn widen(&self, filter: EnvFilter) -> EnvFilter {
        let protocol = self.protocol_log.then_some(ProtocolLog::TARGET);
        let targets = protocol.into_iter().chain([a2a_t_core::llm::OpenAi::DETAIL_LOG]);
        let directives = targets.filter_map(|target| format!("{target}=debug").parse().ok());
        directives.fold(filter, EnvFilter::add_directive)
    }
}

fn bearer(variable: &str) -> anyhow::Result<Option<Arc<BearerAuth>>> {
    let token = secret(variable)?.map(|token| BearerAuth::new(&token).map(Arc::new));
    token.transpose().with_context(|| variable.to_owned())
}

fn binding() -> impl TypedValueParser<Value = Binding> {
    PossibleValuesParser::new(["jsonrpc", "rest", "grpc"])
        .map(|name| Binding::from_name(&name).unwrap_or(Binding::Rest))
}
