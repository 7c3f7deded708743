//! The life of connections, from accepting them to shutting down.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use a2a_spec::{A2aError, Delivery, ErrorKind};
use futures_util::TryFutureExt;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower_service::Service;

use super::ListenerBuilder;
use super::marks::{Encrypted, ForeignName};
use super::traffic::Traffic;
use crate::net::{ClientCertificate, ServerTls};
use crate::{Body, BoxError, failure};

pub(super) async fn serve<S, B>(
    socket: TcpListener,
    settings: ListenerBuilder,
    service: S,
    shutdown: impl Future<Output = ()>,
) where
    S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>,
    S: Clone + Send + 'static,
    B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    let is_local = socket.local_addr().is_ok_and(|address| super::is_loopback(address.ip()));
    let protocols = Arc::new(Protocols::new(&settings, is_local));
    let stopping = CancellationToken::new();
    let (mut served, mut refused) = (JoinSet::new(), JoinSet::new());
    let mut shutdown = pin!(shutdown);
    loop {
        let tcp = tokio::select! {
            biased;
            () = &mut shutdown => break,
            Some(_) = served.join_next() => continue,
            Some(_) = refused.join_next() => continue,
            tcp = accept(&socket) => tcp,
        };
        let protocols = Arc::clone(&protocols);
        // A token of its own, so that connections do not contend for the lock inside it.
        let stopping = stopping.child_token();
        if served.len() < settings.max_connections {
            served.spawn(protocols.serve(tcp, service.clone(), stopping));
        } else if refused.len() < MAX_REFUSALS {
            let refusal = protocols.serve(tcp, Full(settings.max_connections), stopping);
            refused.spawn(timeout(REFUSAL_TIMEOUT, refusal));
        }
    }
    drop(socket);
    stopping.cancel();
    let finished = async { while served.join_next().await.is_some() {} };
    if timeout(settings.shutdown_grace, finished).await.is_err() {
        tracing::warn!("closing the connections that outlasted the shutdown's grace period");
    }
    served.shutdown().await;
}

async fn accept(socket: &TcpListener) -> TcpStream {
    loop {
        match socket.accept().await {
            // Nagle's algorithm would hold each event back by up to 40 ms.
            Ok((tcp, _)) if tcp.set_nodelay(true).is_ok() => return tcp,
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // Usually the process is out of file descriptors, which trying at once would not cure.
            Err(error) => {
                tracing::error!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

struct Protocols {
    http: auto::Builder<TokioExecutor>,
    tls: Option<ServerTls>,
    is_local: bool,
    idle_timeout: Duration,
    write_timeout: Duration,
}

impl Protocols {
    fn new(settings: &ListenerBuilder, is_local: bool) -> Self {
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().timer(TokioTimer::new()).header_read_timeout(settings.header_timeout);
        // A gRPC client puts all its calls on one connection, and may drop many at once.
        let max_streams = settings.max_connections.max(MIN_STREAMS);
        http.http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(settings.header_timeout)
            .keep_alive_timeout(settings.header_timeout)
            .max_concurrent_streams(u32::try_from(max_streams).unwrap_or(u32::MAX))
            .max_pending_accept_reset_streams(max_streams);
        Self {
            http,
            tls: settings.tls.clone(),
            is_local,
            idle_timeout: settings.header_timeout,
            write_timeout: settings.write_timeout,
        }
    }

    async fn serve<S, B>(self: Arc<Self>, tcp: TcpStream, service: S, stopping: CancellationToken)
    where
        S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>,
        S: Clone + Send + 'static,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let ended = match &self.tls {
            None => self.speak_http(tcp, None, service, stopping).await,
            // Boxed, so that plain connections do not carry the room for it.
            Some(tls) => {
                Box::pin(async {
                    let (stream, certificate) = tls.accept(tcp).await?;
                    self.speak_http(stream, certificate, service, stopping).await
                })
                .await
            }
        };
        if let Err(error) = ended {
            tracing::debug!(%error, "a connection failed");
        }
    }

    fn speak_http<S, B>(
        &self,
        io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        certificate: Option<ClientCertificate>,
        service: S,
        stopping: CancellationToken,
    ) -> impl Future<Output = Result<(), BoxError>> + Send
    where
        S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>,
        S: Clone + Send + 'static,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let service = TowerToHyperService::new(service);
        let (encrypted, is_local) = (self.tls.is_some(), self.is_local);
        let traffic = Arc::new(Traffic::default());
        let requests = Arc::clone(&traffic);
        let service = service_fn(move |mut request: Request<Incoming>| {
            if encrypted {
                request.extensions_mut().insert(Encrypted);
            } else if is_local && let Some(name) = ForeignName::of(request.headers()) {
                request.extensions_mut().insert(name);
            }
            if let Some(certificate) = &certificate {
                request.extensions_mut().insert(certificate.clone());
            }
            let open = requests.begin();
            service.call(request).map_ok(|response| response.map(|body| open.answered_with(body)))
        });
        async move {
            let mut connection = pin!(self.http.serve_connection(TokioIo::new(io), service));
            let mut is_closing = false;
            loop {
                tokio::select! {
                    biased;
                    ended = &mut connection => return ended,
                    () = traffic.stalled(self.write_timeout) => {
                        return Err("the peer stopped reading".into());
                    }
                    () = traffic.idle(self.idle_timeout) => if is_closing {
                        return Err("the peer ignored the request to close".into());
                    },
                    () = stopping.cancelled(), if !is_closing => {}
                }
                // On HTTP/2 this still serves a request that is already on its way.
                connection.as_mut().graceful_shutdown();
                is_closing = true;
            }
        }
    }
}

/// Tells a connection over the limit why it is not served.
#[derive(Clone)]
struct Full(usize);

impl Service<Request<Incoming>> for Full {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Ready<Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Incoming>) -> Self::Future {
        let message = format!("the server is at its limit of {} connections", self.0);
        let error = A2aError::new(ErrorKind::Unavailable, message)
            .with_delivery(Delivery::Refused)
            .with_retry_after(Duration::from_secs(1));
        let mut response = failure::response(&error);
        if request.version() < http::Version::HTTP_2 {
            let close = http::HeaderValue::from_static("close");
            response.headers_mut().insert(http::header::CONNECTION, close);
        }
        ready(Ok(response))
    }
}

/// Connections past this many over the limit are closed without a word.
const MAX_REFUSALS: usize = 128;
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);
const MIN_STREAMS: usize = 100;
