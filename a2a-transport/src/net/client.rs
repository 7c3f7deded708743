//! The HTTP client behind every outgoing call.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use a2a_spec::A2aError;
use bytes::Bytes;
use futures_util::FutureExt;
use http::header::PROXY_AUTHORIZATION;
use http::{Request, Response, Version};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{CaptureConnection, Connected, capture_connection};
use hyper_util::rt::{TokioExecutor, TokioTimer};

use super::departure::{Departure, WatchedBody};
use super::dial::{Dialer, Protocol, Route};
use super::{LoggedBody, PlainHosts, ProtocolLog, Proxy, ResponseBody, TlsPolicy, failure};

/// A pooling HTTP client. Clones share its connections.
///
/// It never follows a redirect, and never repeats a request of which a byte may have been written.
/// Its errors say [`NotSent`](a2a_spec::Delivery::NotSent) only when that is certain.
/// Logins and headers with credentials go over plain HTTP only to loopback and [`PlainHosts`].
#[derive(Clone)]
pub struct HttpClient(Arc<Shared>);

struct Shared {
    route: Arc<Route>,
    plain_hosts: PlainHosts,
    log: ProtocolLog,
    http1: OnceLock<Pool>,
    http2: OnceLock<Pool>,
}

type Pool = Client<Dialer, WatchedBody>;

impl HttpClient {
    /// A client that verifies servers against the system's roots and obeys the proxy variables.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts from the settings of [`new`](Self::new).
    pub fn builder() -> HttpClientBuilder {
        HttpClientBuilder {
            tls: TlsPolicy::strict(),
            proxy: Proxy::FromEnvironment,
            plain_hosts: PlainHosts::from_env(),
            public_only: false,
            connect_timeout: CONNECT_TIMEOUT,
            log: ProtocolLog::from_env(),
        }
    }

    /// Sends `request` and returns once the head of the response is in, whatever its status.
    ///
    /// A request whose version is [`Version::HTTP_2`] goes over HTTP/2, any other over HTTP/1.1.
    /// Prefer `deadline` to a timeout around this call: it knows whether the request had left.
    pub async fn send(
        &self,
        mut request: Request<Bytes>,
        deadline: Option<Instant>,
    ) -> Result<Response<ResponseBody>, A2aError> {
        let timer = Timer::start(&mut request, deadline)?;
        let outcome = timer.limit(self.exchange(request, &timer.departure)).await;
        outcome.unwrap_or_else(|| Err(timer.expire()))
    }

    /// Like [`send`](Self::send), but also reads a body of up to `limit` bytes before `deadline`.
    pub async fn fetch(
        &self,
        mut request: Request<Bytes>,
        limit: usize,
        deadline: Option<Instant>,
    ) -> Result<Response<Bytes>, A2aError> {
        let timer = Timer::start(&mut request, deadline)?;
        let whole = async {
            let (head, body) = self.exchange(request, &timer.departure).await?.into_parts();
            Ok(Response::from_parts(head, body.bytes(limit).await?))
        };
        let outcome = timer.limit(whole).await;
        outcome.unwrap_or_else(|| Err(timer.expire()))
    }

    /// How it verifies servers and identifies itself.
    pub fn tls(&self) -> &TlsPolicy {
        self.0.route.tls()
    }

    /// Where it may send credentials without TLS.
    pub fn plain_hosts(&self) -> &PlainHosts {
        &self.0.plain_hosts
    }

    async fn exchange(
        &self,
        mut request: Request<Bytes>,
        departure: &Departure,
    ) -> Result<Response<ResponseBody>, A2aError> {
        let Some(server) = request.uri().authority().cloned() else {
            return Err(failure::bad_url("it has no host"));
        };
        let is_tls = match request.uri().scheme_str() {
            Some("https") => true,
            Some("http") => false,
            _ => return Err(failure::bad_url("it must start with http:// or https://")),
        };
        if server.as_str().contains('@') {
            return Err(failure::bad_url("it must not hold a user name or password"));
        }
        match request.extensions().get() {
            _ if is_tls => {}
            Some(LoggedBody::Secret) => self.0.plain_hosts.check(request.uri())?,
            _ => self.0.plain_hosts.check_headers(request.uri(), request.headers())?,
        }
        let log = self.0.log.request(&request);
        let protocol =
            if request.version() == Version::HTTP_2 { Protocol::Http2 } else { Protocol::Http1 };
        if let Some(login) = self.0.route.proxy_authorization(request.uri(), protocol) {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login);
        }
        let pending = self.pool(protocol).request(request.map(|body| departure.watch(body)));
        match pending.await {
            Ok(response) => {
                let (head, body) = response.into_parts();
                let log = log.map(|exchange| Box::new(exchange.response(&head)));
                Ok(Response::from_parts(head, ResponseBody::new(body, log)))
            }
            Err(cause) => {
                let error =
                    failure::unanswered(&server, is_tls && !self.tls().has_identity(), cause);
                if let Some(exchange) = log {
                    exchange.failure(&error);
                }
                Err(error)
            }
        }
    }

    fn pool(&self, protocol: Protocol) -> &Pool {
        let pool = match protocol {
            Protocol::Http1 => &self.0.http1,
            Protocol::Http2 => &self.0.http2,
        };
        pool.get_or_init(|| {
            // hyper tries another connection only for a request that it got back unwritten.
            let mut pool = Client::builder(TokioExecutor::new());
            pool.timer(TokioTimer::new()).pool_timer(TokioTimer::new());
            match protocol {
                Protocol::Http1 => pool.pool_idle_timeout(HTTP1_IDLE_TIMEOUT),
                Protocol::Http2 => pool
                    .http2_only(true)
                    .http2_keep_alive_interval(HTTP2_PING_INTERVAL)
                    .http2_keep_alive_timeout(HTTP2_PING_TIMEOUT)
                    // hyper takes a connection with one stream for idle once the pool has let go
                    // of it. One with no stream is closed before its first ping.
                    .http2_keep_alive_while_idle(true)
                    .http2_initial_connection_window_size(HTTP2_CONNECTION_WINDOW),
            };
            pool.build(Dialer::new(Arc::clone(&self.0.route), protocol))
        })
    }
}

impl Default for HttpClient {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for HttpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpClient").field("tls", self.tls()).finish_non_exhaustive()
    }
}

/// The settings of an [`HttpClient`].
#[derive(Clone, Debug)]
#[must_use]
pub struct HttpClientBuilder {
    tls: TlsPolicy,
    proxy: Proxy,
    plain_hosts: PlainHosts,
    public_only: bool,
    connect_timeout: Duration,
    log: ProtocolLog,
}

impl HttpClientBuilder {
    /// Sets how servers are verified, and the client's certificate.
    pub fn tls(self, tls: TlsPolicy) -> Self {
        Self { tls, ..self }
    }

    /// Sets the proxy, in place of the environment's.
    pub fn proxy(self, proxy: Proxy) -> Self {
        Self { proxy, ..self }
    }

    /// Sets where credentials may be sent without TLS, in place of the environment's list.
    pub fn plain_hosts(self, plain_hosts: PlainHosts) -> Self {
        Self { plain_hosts, ..self }
    }

    /// Refuses to connect to anything but [public addresses](super::is_public_address).
    ///
    /// The address that is checked is the one that is dialled, so a name that resolves into the
    /// local network is caught too. Use it for URLs that callers supply.
    pub fn public_addresses_only(self) -> Self {
        Self { public_only: true, ..self }
    }

    /// Limits name lookup, connecting and the TLS handshake together. The default is 10 s.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// Sets how the protocol log looks, in place of the environment's settings.
    pub fn protocol_log(self, log: ProtocolLog) -> Self {
        Self { log, ..self }
    }

    /// Makes the client. It reads no file and needs no runtime until its first request.
    pub fn build(self) -> HttpClient {
        let route = Route::new(self.tls, &self.proxy, self.public_only, self.connect_timeout);
        HttpClient(Arc::new(Shared {
            route: Arc::new(route),
            plain_hosts: self.plain_hosts,
            log: self.log,
            http1: OnceLock::new(),
            http2: OnceLock::new(),
        }))
    }
}

/// A request's deadline, and what to look at once it has passed.
struct Timer {
    deadline: Option<Instant>,
    departure: Departure,
    /// On HTTP/2, where a request that is given up does not take its connection with it.
    shared: Option<CaptureConnection>,
}

impl Timer {
    fn start(request: &mut Request<Bytes>, deadline: Option<Instant>) -> Result<Self, A2aError> {
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(failure::timed_out(false));
        }
        let is_shared = deadline.is_some() && request.version() == Version::HTTP_2;
        let shared = is_shared.then(|| capture_connection(request));
        Ok(Self { deadline, departure: Departure::default(), shared })
    }

    /// `None` if the deadline comes first.
    fn limit<F: Future>(&self, work: F) -> impl Future<Output = Option<F::Output>> {
        match self.deadline {
            Some(at) => tokio::time::timeout_at(at.into(), work).map(Result::ok).left_future(),
            None => work.map(Some).right_future(),
        }
    }

    /// A connection that has gone silent would hold up every later call, so they get a new one.
    fn expire(self) -> A2aError {
        if let Some(shared) = self.shared {
            shared.connection_metadata().iter().for_each(Connected::poison);
        }
        failure::timed_out(self.departure.may_have_left())
    }
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Uvicorn and Node close idle connections after 5 s. A request written just then has an unknown
/// outcome and cannot be repeated, so we let go first.
const HTTP1_IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Finds a dead connection under an open call. gRPC servers hang up on more frequent pings.
const HTTP2_PING_INTERVAL: Duration = Duration::from_mins(5);
const HTTP2_PING_TIMEOUT: Duration = Duration::from_secs(20);

/// A connection whose call is still open after this long has been heard from meanwhile.
#[cfg(all(feature = "client", feature = "grpc"))]
pub(crate) const HTTP2_PROOF_OF_LIFE: Duration =
    HTTP2_PING_INTERVAL.saturating_add(HTTP2_PING_TIMEOUT.saturating_mul(2));

/// The most that HTTP/2 allows. Each stream has a window of its own that bounds its memory; with a
/// small shared one, three streams that nobody reads would stall every call to their agent.
const HTTP2_CONNECTION_WINDOW: u32 = (1 << 31) - 1;
