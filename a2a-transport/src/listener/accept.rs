//! The life of connections, from accepting them to shutting down.

use std::convert::Infallible;
use std::future::{Ready, pending, poll_fn, ready};
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use a2a_spec::{A2aError, Delivery, ErrorKind};
use futures_util::{FutureExt, TryFutureExt};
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
use tower_service::Service;

use super::ListenerBuilder;
use super::marks::{Encrypted, ForeignName};
use super::traffic::Traffic;
use super::watchdog::Watchdog;
use crate::net::batched::Batched;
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
    let (mut served, mut refused) = (Watchdog::new(&settings), JoinSet::new());
    let mut shutdown = pin!(shutdown);
    loop {
        let tcp = tokio::select! {
            biased;
            () = &mut shutdown => break,
            () = served.tend() => continue,
            Some(_) = refused.join_next() => continue,
            tcp = accept(&socket) => tcp,
        };
        let protocols = Arc::clone(&protocols);
        if served.len() < settings.max_connections {
            served
                .spawn(|traffic, closing| protocols.serve(tcp, service.clone(), traffic, closing));
        } else if refused.len() < MAX_REFUSALS {
            let full = Full(settings.max_connections);
            let refusal = protocols.serve(tcp, full, Arc::default(), pending::<()>());
            refused.spawn(timeout(REFUSAL_TIMEOUT, refusal));
        }
    }
    drop((socket, refused));
    if timeout(settings.shutdown_grace, served.close_all()).await.is_err() {
        tracing::warn!("closing the connections that outlasted the shutdown's grace period");
    }
    served.abort_all().await;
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
}

impl Protocols {
    fn new(settings: &ListenerBuilder, is_local: bool) -> Self {
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().header_read_timeout(None);
        // A gRPC client puts all its calls on one connection, and may drop many at once.
        let max_streams = settings.max_connections.max(MIN_STREAMS);
        http.http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(settings.header_timeout)
            .keep_alive_timeout(settings.header_timeout)
            .max_concurrent_streams(u32::try_from(max_streams).unwrap_or(u32::MAX))
            .max_pending_accept_reset_streams(max_streams);
        Self { http, tls: settings.tls.clone(), is_local }
    }

    async fn serve<S, B>(
        self: Arc<Self>,
        tcp: TcpStream,
        service: S,
        traffic: Arc<Traffic>,
        closing: impl Future + Unpin + Send,
    ) where
        S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>,
        S: Clone + Send + 'static,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let ended = match &self.tls {
            None => self.speak_http(tcp, None, service, traffic, closing).await,
            // Boxed, so that plain connections do not carry the room for it.
            Some(tls) => {
                Box::pin(async {
                    let (stream, certificate) = tls.accept(tcp).await?;
                    self.speak_http(stream, certificate, service, traffic, closing).await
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
        traffic: Arc<Traffic>,
        closing: impl Future + Unpin + Send,
    ) -> impl Future<Output = Result<(), BoxError>> + Send
    where
        S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>,
        S: Clone + Send + 'static,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let service = TowerToHyperService::new(service);
        let (encrypted, is_local) = (self.tls.is_some(), self.is_local);
        let io = TokioIo::new(Batched::new(io, Arc::clone(&traffic.multiplexed)));
        let service = service_fn(move |mut request: Request<Incoming>| {
            if encrypted {
                request.extensions_mut().insert(Encrypted);
            } else if is_local && let Some(name) = ForeignName::of(request.headers()) {
                request.extensions_mut().insert(name);
            }
            if let Some(certificate) = &certificate {
                request.extensions_mut().insert(certificate.clone());
            }
            let open = traffic.begin(request.version());
            service.call(request).map_ok(|response| response.map(|body| open.answered_with(body)))
        });
        let mut connection = Box::pin(self.http.serve_connection(io, service));
        let mut closing = closing.fuse();
        poll_fn(move |cx| {
            if closing.poll_unpin(cx).is_ready() {
                connection.as_mut().graceful_shutdown();
            }
            connection.as_mut().poll(cx)
        })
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
