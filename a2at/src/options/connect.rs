//! How to reach agents and centers.
//!
//! Options hold paths and names only, because runs store them. Secrets come from the environment.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use a2a_spec::{Binding, Connector};
use a2a_transport::Client;
use a2a_transport::net::{HttpClient, Identity, ProtocolLog, TlsPolicy};
use anyhow::{Context, bail};
use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use credentials::{AuthenticatingConnector, Credentials};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tracing_subscriber::EnvFilter;
use workflow_engine::centers::{
    AccountAuth, BaseUrl, BearerAuth, OrchestrationClient, RegistryClient,
};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ConnectOptions {
    #[command(flatten)]
    agents: AgentOptions,
    #[command(flatten)]
    registry: RegistryOptions,
    #[command(flatten)]
    center: CenterOptions,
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
        self.registry.client(url, Some(&self.agents))
    }

    pub(crate) fn center(&self, url: &str) -> anyhow::Result<OrchestrationClient> {
        self.center.client(url, Some(&self.agents))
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
}

impl AgentOptions {
    /// The client for agents, their cards and their logins.
    pub(crate) fn http(&self) -> anyhow::Result<HttpClient> {
        self.tls.http(TlsPolicy::insecure_any_issuer, None)
    }

    /// Calls agents as their cards require. Each connector logs in for itself, so keep it.
    pub(crate) fn connector(&self) -> anyhow::Result<Arc<dyn Connector>> {
        let file = self.credentials.as_ref().map(|path| Credentials::load(path, None));
        let (credentials, http) = (file.transpose()?.unwrap_or_default(), self.http()?);
        let client = self.protocol.into_iter().fold(Client::new(http.clone()), Client::require);
        Ok(Arc::new(AuthenticatingConnector::new(client, credentials, http)))
    }

    fn shared_trust(&self) -> anyhow::Result<TlsPolicy> {
        // The insecure mode is not shared, and would only warn once more.
        Ok(self.tls.http(TlsPolicy::strict, None)?.tls().shared_trust())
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
    fn client(&self, url: &str, agents: Option<&AgentOptions>) -> anyhow::Result<RegistryClient> {
        let base = url.parse().context("--registry")?;
        let client = RegistryClient::new(base, self.tls.http(TlsPolicy::insecure, agents)?);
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
        agents: Option<&AgentOptions>,
    ) -> anyhow::Result<OrchestrationClient> {
        let base: BaseUrl = url.parse().context("--center")?;
        let http = self.tls.http(TlsPolicy::insecure, agents)?;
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

/// Agents, the registry and the center are separate identities, each with the same TLS options.
macro_rules! tls_options {
    ($name:ident, $prefix:literal, $password:literal, $ca:literal, $insecure:literal) => {
        #[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
        #[serde(default)]
        struct $name {
            #[arg(help = $ca)]
            #[arg(id = concat!($prefix, "ca"), long = concat!($prefix, "ca"))]
            #[arg(value_name = "FILE", value_parser = absolute_path())]
            ca: Option<PathBuf>,
            /// The client certificate to present, with its chain
            #[arg(id = concat!($prefix, "cert"), long = concat!($prefix, "cert"))]
            #[arg(value_name = "FILE", value_parser = absolute_path())]
            #[arg(requires = concat!($prefix, "key"))]
            cert: Option<PathBuf>,
            #[arg(help = concat!("Its key; the password of an encrypted one is read from ", $password))]
            #[arg(id = concat!($prefix, "key"), long = concat!($prefix, "key"))]
            #[arg(value_name = "FILE", value_parser = absolute_path())]
            #[arg(requires = concat!($prefix, "cert"))]
            key: Option<PathBuf>,
            /// Refuse the certificates in these revocation lists
            #[arg(id = concat!($prefix, "crl"), long = concat!($prefix, "crl"))]
            #[arg(value_name = "FILE", value_parser = absolute_path())]
            crl: Option<PathBuf>,
            #[arg(help = $insecure, conflicts_with_all = [concat!($prefix, "ca"), concat!($prefix, "crl")])]
            #[arg(id = concat!($prefix, "insecure-tls"), long = concat!($prefix, "insecure-tls"))]
            insecure: bool,
        }

        impl $name {
            /// With no CA of its own, it trusts the one that `agents` have.
            fn http(
                &self,
                insecure: fn() -> TlsPolicy,
                agents: Option<&AgentOptions>,
            ) -> anyhow::Result<HttpClient> {
                let mut tls = match &self.ca {
                    Some(ca) => TlsPolicy::trusted_ca(ca)?,
                    None if self.insecure => insecure(),
                    None => agents.map(AgentOptions::shared_trust).transpose()?.unwrap_or_default(),
                };
                if let (Some(cert), Some(key)) = (&self.cert, &self.key) {
                    tls = tls.with_identity(identity(cert, key, $password)?);
                }
                if let Some(crl) = &self.crl {
                    tls = tls.with_crls(crl)?;
                }
                Ok(HttpClient::builder().tls(tls).build())
            }
        }
    };
}

tls_options!(
    AgentTls,
    "",
    "A2AT_KEY_PASSWORD",
    "Trust these certificates instead of the system's; centers trust both",
    "INSECURE: accept certificates from any issuer"
);
tls_options!(
    RegistryTls,
    "registry-",
    "REGISTRY_KEY_PASSWORD",
    "Trust only these certificates",
    "INSECURE: accept any certificate"
);
tls_options!(
    CenterTls,
    "center-",
    "ORCH_KEY_PASSWORD",
    "Trust only these certificates",
    "INSECURE: accept any certificate"
);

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

pub(super) fn identity(cert: &Path, key: &Path, password: &str) -> anyhow::Result<Identity> {
    Ok(Identity::from_files(cert, key, secret(password)?.as_ref())?)
}

/// The value of an environment variable, decrypted if it is an `enc:` one.
pub(super) fn secret(variable: &str) -> anyhow::Result<Option<SecretString>> {
    let Some(value) = std::env::var_os(variable).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let text = value.to_str().with_context(|| format!("{variable} is not UTF-8"))?;
    Ok(Some(credentials::reveal(text, None).with_context(|| variable.to_owned())?))
}

fn bearer(variable: &str) -> anyhow::Result<Option<Arc<BearerAuth>>> {
    let token = secret(variable)?.map(|token| BearerAuth::new(&token).map(Arc::new));
    token.transpose().with_context(|| variable.to_owned())
}

/// A stored run may be resumed from another folder.
fn absolute_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(std::path::absolute)
}

fn binding() -> impl TypedValueParser<Value = Binding> {
    PossibleValuesParser::new(["jsonrpc", "rest", "grpc"])
        .map(|name| Binding::from_name(&name).unwrap_or(Binding::Rest))
}
