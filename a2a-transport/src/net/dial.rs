//! Opens connections: directly or by a proxy, then TLS.

use std::error::Error;
use std::fmt;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::uri::Scheme;
use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tower_service::Service;

use super::public::host;
use super::socket::Socket;
use super::{TlsError, TlsPolicy, is_loopback_host, is_public_address};

/// Which proxy a client uses. Loopback addresses are always reached directly.
#[derive(Clone, Default)]
pub enum Proxy {
    /// The one that `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` select.
    #[default]
    FromEnvironment,
    /// None.
    None,
    /// This `http://`, `socks5://` or `socks5h://` URL, which may hold a user name and password.
    Url(String),
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FromEnvironment => "FromEnvironment",
            Self::None => "None",
            Self::Url(_) => "Url(..)",
        })
    }
}

/// How a client reaches servers.
pub(super) struct Route {
    tls: TlsPolicy,
    /// Missing if the proxy's URL is not valid, which must not mean going around it.
    proxies: Option<Matcher>,
    public_only: bool,
    timeout: Duration,
}

impl Route {
    pub(super) fn new(tls: TlsPolicy, proxy: &Proxy, public_only: bool, timeout: Duration) -> Self {
        let proxies = match proxy {
            // `Matcher::from_env` would skip a value that it cannot read.
            Proxy::FromEnvironment => Matcher::builder()
                .all(variable("ALL_PROXY"))
                .http(variable("HTTP_PROXY"))
                .https(variable("HTTPS_PROXY"))
                .no(variable("NO_PROXY")),
            Proxy::None => Matcher::builder(),
            Proxy::Url(url) => Matcher::builder().all(url.as_str()),
        };
        Self { tls, proxies: proxies.build_strict().ok(), public_only, timeout }
    }

    pub(super) fn tls(&self) -> &TlsPolicy {
        &self.tls
    }

    /// The login for a proxy that will read this request, rather than tunnel it.
    pub(super) fn proxy_authorization(&self, uri: &Uri, protocol: Protocol) -> Option<HeaderValue> {
        let proxy = self.proxies.as_ref()?.intercept(uri)?;
        proxy
            .basic_auth()
            .filter(|_| self.forwards(uri, protocol) && !is_loopback_host(uri))
            .cloned()
    }

    /// A forwarding proxy looks the name up itself, so a checked address needs a tunnel.
    fn forwards(&self, uri: &Uri, protocol: Protocol) -> bool {
        !is_tls(uri) && protocol == Protocol::Http1 && !self.public_only
    }

    /// Returns the socket, and whether a proxy that forwards requests is at its other end.
    async fn open(&self, uri: &Uri, protocol: Protocol) -> Result<(TcpStream, bool), DialError> {
        let proxy = match &self.proxies {
            _ if is_loopback_host(uri) => None,
            Some(proxies) => proxies.intercept(uri),
            None => return Err(DialError::UnusableProxy),
        };
        if let Some(proxy) = &proxy
            && proxy.uri().scheme() == Some(&Scheme::HTTP)
            && self.forwards(uri, protocol)
        {
            let socket = tcp().call(proxy.uri().clone()).await.map_err(DialError::proxy)?;
            return Ok((socket.into_inner(), true));
        }
        let targets = if self.public_only { public_targets(uri).await? } else { vec![uri.clone()] };
        let mut outcome = Err(DialError::NotPublic);
        for target in targets {
            outcome = match &proxy {
                Some(proxy) => tunnel(proxy, target).await,
                None => tcp().call(target).await.map_err(DialError::other),
            };
            if outcome.is_ok() {
                break;
            }
        }
        Ok((outcome?.into_inner(), false))
    }
}

fn variable(name: &str) -> String {
    let read = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    read(name).or_else(|| read(&name.to_ascii_lowercase())).unwrap_or_default()
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(TCP_KEEPALIVE));
    connector
}

async fn tunnel(proxy: &Intercept, target: Uri) -> Result<TokioIo<TcpStream>, DialError> {
    match proxy.uri().scheme_str() {
        Some("http") => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp());
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            tunnel.call(target).await.map_err(DialError::proxy)
        }
        Some(scheme @ ("socks5" | "socks5h")) => {
            let mut socks = SocksV5::new(proxy.uri().clone(), tcp()).local_dns(scheme == "socks5");
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            socks.call(target).await.map_err(DialError::proxy)
        }
        _ => Err(DialError::UnusableProxy),
    }
}

/// The public addresses of `uri`'s host, as URIs that need no second lookup.
async fn public_targets(uri: &Uri) -> Result<Vec<Uri>, DialError> {
    let port = uri.port_u16().unwrap_or(if is_tls(uri) { 443 } else { 80 });
    let addresses = tokio::net::lookup_host((host(uri), port)).await.map_err(DialError::other)?;
    let as_uri = |address: SocketAddr| format!("http://{address}").parse().ok();
    Ok(addresses.filter(|address| is_public_address(address.ip())).filter_map(as_uri).collect())
}

fn is_tls(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    Http1,
    Http2,
}

/// What a pool calls for a new connection.
#[derive(Clone)]
pub(super) struct Dialer(Arc<DialerState>);

struct DialerState {
    route: Arc<Route>,
    protocol: Protocol,
    tls: OnceLock<Result<Arc<ClientConfig>, Arc<TlsError>>>,
}

impl Dialer {
    pub(super) fn new(route: Arc<Route>, protocol: Protocol) -> Self {
        Self(Arc::new(DialerState { route, protocol, tls: OnceLock::new() }))
    }

    async fn dial(&self, uri: &Uri) -> Result<Socket, DialError> {
        let (tcp, forwarded) = self.0.route.open(uri, self.0.protocol).await?;
        if is_tls(uri) {
            let name = ServerName::try_from(host(uri).to_owned()).map_err(DialError::other)?;
            let handshake = TlsConnector::from(self.tls_config()?).connect(name, tcp);
            Ok(Socket::tls(handshake.await.map_err(DialError::other)?, self.0.protocol))
        } else {
            Ok(Socket::plain(tcp, self.0.protocol, forwarded))
        }
    }

    fn tls_config(&self) -> Result<Arc<ClientConfig>, DialError> {
        let alpn: &[u8] = match self.0.protocol {
            Protocol::Http1 => b"http/1.1",
            Protocol::Http2 => b"h2",
        };
        let build = || self.0.route.tls.client_config(alpn).map(Arc::new).map_err(Arc::new);
        self.0.tls.get_or_init(build).clone().map_err(DialError::other)
    }
}

impl Service<Uri> for Dialer {
    type Response = Socket;
    type Error = DialError;
    type Future = BoxFuture<'static, Result<Socket, DialError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), DialError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let dialer = self.clone();
        Box::pin(async move {
            let limit = dialer.0.route.timeout;
            let dialled = tokio::time::timeout(limit, dialer.dial(&uri)).await;
            dialled.unwrap_or(Err(DialError::TimedOut(limit)))
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum DialError {
    #[error("its address is not a public one")]
    NotPublic,
    #[error("no connection within {0:?}")]
    TimedOut(Duration),
    #[error("the proxy must be an http://, socks5:// or socks5h:// URL")]
    UnusableProxy,
    #[error("the proxy failed")]
    Proxy(#[source] Box<dyn Error + Send + Sync>),
    #[error("connecting failed")]
    Other(#[source] Box<dyn Error + Send + Sync>),
}

impl DialError {
    fn proxy(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Proxy(cause.into())
    }

    fn other(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Other(cause.into())
    }
}

/// Notices a dead peer during a long, silent call, and keeps the connection known to firewalls.
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);
