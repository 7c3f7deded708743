//! Where to listen, and whom to let in.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use a2a_transport::auth::{Authenticator, MutualTls};
use a2a_transport::net::{HttpClient, ServerTls, TlsPolicy};
use a2a_transport::{A2aService, Exposure, Listener, ServiceBuilder};
use anyhow::{Context, bail, ensure};
use credentials::server::{AnyOf, ApiKeys, BearerTokens, CallerSecrets, Jwt, JwtKeys};
use http::HeaderName;

use super::secret;
use super::tls::identity;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Listening")]
pub(crate) struct ListenOptions {
    /// HOST:PORT, or a port on loopback. Any other host needs authentication or --no-auth
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The URL that cards advertise, when callers come by a proxy
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Let in anyone who can reach the address
    #[arg(long)]
    no_auth: bool,
    /// Accept the bearer tokens in this file of `caller: token`, and the one in A2AT_SERVER_TOKEN
    #[arg(long, value_name = "FILE")]
    bearer_tokens: Option<PathBuf>,
    /// Accept the API keys in this file of `caller: key`
    #[arg(long, value_name = "FILE")]
    api_keys: Option<PathBuf>,
    /// The header that carries them
    #[arg(long, value_name = "NAME", default_value = "X-API-Key", requires = "api_keys")]
    api_key_header: HeaderName,
    /// Accept JWTs for this audience, signed by --jwt-keys or with A2AT_JWT_SECRET
    #[arg(long, value_name = "AUD")]
    jwt_audience: Option<String>,
    /// A public key in PEM, or a JWK set
    #[arg(long, value_name = "FILE|URL", requires = "jwt_audience")]
    jwt_keys: Option<String>,
    /// Trust only these certificates for the URL of --jwt-keys
    #[arg(long, value_name = "FILE", requires = "jwt_keys")]
    jwt_keys_ca: Option<PathBuf>,
    /// Require this issuer of JWTs
    #[arg(long, value_name = "ISS", requires = "jwt_audience")]
    jwt_issuer: Option<String>,
    /// Serve TLS with this certificate and its chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its key; the password of an encrypted one is read from A2AT_TLS_KEY_PASSWORD
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Require client certificates issued under these
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
    /// Refuse the client certificates in these revocation lists
    #[arg(long, value_name = "FILE", requires = "tls_client_ca")]
    tls_client_crl: Option<PathBuf>,
}

impl ListenOptions {
    /// Reads every file, then binds to `--listen` or else to `default`.
    pub(crate) async fn bind(&self, default: &str) -> anyhow::Result<Listening> {
        let address = resolve(self.listen.as_deref().unwrap_or(default)).await?;
        let authenticator = self.authenticator().await?;
        let exposure = match (&authenticator, self.no_auth) {
            (Some(_), true) => bail!("--no-auth contradicts the authentication that is configured"),
            (Some(_), false) => Exposure::Authenticated,
            (None, true) => Exposure::Unauthenticated,
            (None, false) => Exposure::LoopbackOnly,
        };
        let mut listener = Listener::builder().exposure(exposure);
        if let Some(tls) = self.tls()? {
            listener = listener.tls(tls);
        }
        let listener = listener.bind(address).await?;
        Ok(Listening { listener, authenticator, public_url: self.public_url.clone() })
    }

    fn tls(&self) -> anyhow::Result<Option<ServerTls>> {
        let (Some(cert), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let identity = identity(cert, key, "A2AT_TLS_KEY_PASSWORD")?;
        Ok(Some(match &self.tls_client_ca {
            Some(ca) => ServerTls::mutual(identity, ca, self.tls_client_crl.as_deref())?,
            None => ServerTls::new(identity)?,
        }))
    }

    async fn authenticator(&self) -> anyhow::Result<Option<Arc<dyn Authenticator>>> {
        let mut accepted = Vec::<Arc<dyn Authenticator>>::new();
        if let Some(callers) = self.bearer_callers()? {
            accepted.push(Arc::new(BearerTokens::new(callers)));
        }
        if let Some(path) = &self.api_keys {
            let callers = CallerSecrets::load(path, None)?;
            accepted.push(Arc::new(ApiKeys::new(self.api_key_header.clone(), callers)));
        }
        if let Some(audience) = &self.jwt_audience {
            let jwt = Jwt::new(self.jwt_keys().await?, audience);
            accepted
                .push(Arc::new(self.jwt_issuer.as_deref().into_iter().fold(jwt, Jwt::with_issuer)));
        }
        // Beside tokens, a client certificate is a further demand and not another way in.
        if accepted.is_empty() && self.tls_client_ca.is_some() {
            accepted.push(Arc::new(MutualTls));
        }
        Ok(if accepted.len() > 1 {
            Some(Arc::new(AnyOf::from_iter(accepted)))
        } else {
            accepted.pop()
        })
    }

    fn bearer_callers(&self) -> anyhow::Result<Option<CallerSecrets>> {
        let file = self.bearer_tokens.as_ref().map(|path| CallerSecrets::load(path, None));
        let mut callers = file.transpose()?;
        if let Some(token) = secret("A2AT_SERVER_TOKEN")? {
            callers
                .get_or_insert_default()
                .insert("default", &token)
                .context("A2AT_SERVER_TOKEN")?;
        }
        Ok(callers)
    }

    async fn jwt_keys(&self) -> anyhow::Result<JwtKeys> {
        match (&self.jwt_keys, secret("A2AT_JWT_SECRET")?) {
            (None, Some(secret)) => JwtKeys::from_secret(&secret).context("A2AT_JWT_SECRET"),
            (Some(url), None) if url.contains("://") => {
                let url = url.parse().context("--jwt-keys")?;
                let tls = self.jwt_keys_ca.as_ref().map(TlsPolicy::trusted_ca).transpose()?;
                let http = HttpClient::builder().tls(tls.unwrap_or_default()).build();
                JwtKeys::from_url(url, http).await.context("--jwt-keys")
            }
            (Some(path), None) => {
                ensure!(self.jwt_keys_ca.is_none(), "--jwt-keys-ca is for keys at a URL");
                Ok(JwtKeys::load(path)?)
            }
            _ => bail!("--jwt-audience needs either --jwt-keys or A2AT_JWT_SECRET"),
        }
    }
}

/// A bound address, and how requests to it are to be checked.
pub(crate) struct Listening {
    pub(crate) listener: Listener,
    pub(crate) authenticator: Option<Arc<dyn Authenticator>>,
    pub(crate) public_url: Option<String>,
}

impl Listening {
    /// An A2A service with this authentication and public URL, and no agent yet.
    pub(crate) fn service(&self) -> ServiceBuilder {
        let service =
            self.public_url.iter().fold(A2aService::builder(), ServiceBuilder::public_url);
        self.authenticator.iter().cloned().fold(service, ServiceBuilder::authenticator)
    }
}

async fn resolve(address: &str) -> anyhow::Result<SocketAddr> {
    if let Ok(port) = address.trim_start_matches(':').parse() {
        return Ok(SocketAddr::from(([127, 0, 0, 1], port)));
    }
    ensure!(!address.contains("://"), "--listen takes HOST:PORT, not a URL");
    let context = || format!("cannot listen on {address:?}; --listen takes HOST:PORT");
    let found = tokio::net::lookup_host(address).await.with_context(context)?;
    found.min_by_key(SocketAddr::is_ipv6).with_context(context)
}
