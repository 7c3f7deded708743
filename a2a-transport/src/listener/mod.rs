//! A socket that serves any HTTP service, within limits.

mod accept;
pub(crate) mod marks;
mod traffic;
mod watchdog;

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use http::{Request, Response};
use hyper::body::Incoming;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;
use tower_service::Service;

use crate::BoxError;
use crate::net::ServerTls;

/// A bound socket that serves HTTP/1.1 and HTTP/2, with or without TLS.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    settings: ListenerBuilder,
}

impl Listener {
    /// Binds a loopback address, with the defaults of [`ListenerBuilder`].
    pub async fn bind(address: SocketAddr) -> Result<Self, ListenError> {
        Self::builder().bind(address).await
    }

    /// For other addresses, TLS or other limits.
    pub fn builder() -> ListenerBuilder {
        ListenerBuilder::default()
    }

    /// The bound address, with the port that the system chose for port 0.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The URL by which this machine reaches the listener, without a trailing slash.
    pub fn url(&self) -> String {
        let mut address = self.address;
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        format!("{}://{address}", if self.settings.tls.is_some() { "https" } else { "http" })
    }

    /// Serves until `shutdown`. Then it stops accepting, gives requests under way the grace
    /// period to finish, and closes what is left.
    pub async fn serve<S, B>(self, service: S, shutdown: impl Future<Output = ()>)
    where
        S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>,
        S: Clone + Send + 'static,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        accept::serve(self.socket, self.settings, service, shutdown).await;
    }

    /// Serves in the background, for as long as the result is kept.
    pub fn spawn<S, B>(self, service: S) -> Serving
    where
        S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>,
        S: Clone + Send + 'static,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let (url, address) = (self.url(), self.address);
        let (stop, stopped) = oneshot::channel::<Infallible>();
        let task = tokio::spawn(self.serve(service, async { drop(stopped.await) }));
        Serving { url, address, task: AbortOnDropHandle::new(task), stop }
    }
}

/// Sets up a [`Listener`].
#[derive(Debug)]
#[must_use]
pub struct ListenerBuilder {
    exposure: Exposure,
    tls: Option<ServerTls>,
    max_connections: usize,
    header_timeout: Duration,
    write_timeout: Duration,
    shutdown_grace: Duration,
}

impl ListenerBuilder {
    /// Says why an address other than loopback may be bound.
    pub fn exposure(self, exposure: Exposure) -> Self {
        Self { exposure, ..self }
    }

    /// Serves TLS only.
    pub fn tls(self, tls: ServerTls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// Limits the open connections; further ones are answered 503. 10,000 by default.
    pub fn max_connections(self, limit: usize) -> Self {
        Self { max_connections: limit, ..self }
    }

    /// Closes a connection that takes longer than this to send the headers of its next request.
    /// 30 seconds by default.
    pub fn header_timeout(self, timeout: Duration) -> Self {
        Self { header_timeout: timeout, ..self }
    }

    /// Closes a connection whose peer takes nothing of a response for this long. 60 seconds by
    /// default.
    pub fn write_timeout(self, timeout: Duration) -> Self {
        Self { write_timeout: timeout, ..self }
    }

    /// How long requests may go on after shutdown begins. 10 seconds by default.
    pub fn shutdown_grace(self, grace: Duration) -> Self {
        Self { shutdown_grace: grace, ..self }
    }

    /// Binds `address`.
    pub async fn bind(self, address: SocketAddr) -> Result<Listener, ListenError> {
        let by_certificate = self.tls.as_ref().is_some_and(ServerTls::requires_client_certificate);
        let may_expose = self.exposure != Exposure::LoopbackOnly || by_certificate;
        if !is_loopback(address.ip()) && !may_expose {
            return Err(ListenError::Unprotected(address));
        }
        let failed = |source| ListenError::Bind { address, source };
        let socket = listen(address).map_err(failed)?;
        Ok(Listener { address: socket.local_addr().map_err(failed)?, socket, settings: self })
    }
}

impl Default for ListenerBuilder {
    fn default() -> Self {
        Self {
            exposure: Exposure::default(),
            tls: None,
            max_connections: 10_000,
            header_timeout: Duration::from_secs(30),
            write_timeout: Duration::from_secs(60),
            shutdown_grace: Duration::from_secs(10),
        }
    }
}

/// Who may reach a listener.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exposure {
    /// This machine only, unless TLS requires a client certificate.
    #[default]
    LoopbackOnly,
    /// Any address, because the service authenticates its callers.
    Authenticated,
    /// Any address, although anyone who reaches it can use the service.
    Unauthenticated,
}

/// A listener at work in the background. Dropping it closes every connection at once.
#[derive(Debug)]
#[must_use = "dropping it stops the server"]
pub struct Serving {
    url: String,
    address: SocketAddr,
    task: AbortOnDropHandle<()>,
    stop: oneshot::Sender<Infallible>,
}

impl Serving {
    /// See [`Listener::url`].
    pub fn url(&self) -> &str {
        &self.url
    }

    /// See [`Listener::local_addr`].
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Shuts down gracefully, as [`Listener::serve`] describes.
    pub async fn shutdown(self) {
        drop(self.stop);
        if let Err(error) = self.task.await {
            tracing::error!(%error, "the listener failed");
        }
    }
}

/// Why an address was not bound.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ListenError {
    /// Other machines could reach the address, and nothing would check who they are.
    #[error("{0} is not a loopback address, so it needs authentication or an explicit waiver")]
    Unprotected(SocketAddr),
    /// The system refused.
    #[error("cannot listen on {address}")]
    Bind {
        /// What was asked for.
        address: SocketAddr,
        /// What the system said.
        source: io::Error,
    },
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    const BACKLOG: u32 = 4096;
    const PROBE_AFTER: Duration = Duration::from_secs(60);
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Lets a restart take its port back at once. On Windows it would let others take it too.
    socket.set_reuseaddr(cfg!(unix))?;
    // Connections inherit this. Nothing else notices a peer that vanishes during a silent call.
    SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_AFTER))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
