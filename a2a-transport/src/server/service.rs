//! Routes each request to an agent and a binding.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use a2a_spec::{A2aApi, A2aError, AgentCard, Binding, CallContext, ErrorKind};
use bytes::Bytes;
use http::header::WWW_AUTHENTICATE;
use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::BodyExt;

use super::site::Site;
use super::{Call, ServiceBuilder, card};
use crate::{Body, BoxError, CARD_PATH, OLD_CARD_PATH, failure};

/// Serves agents and their cards on every binding at once.
///
/// Give it to a [`Listener`](crate::Listener), or mount it in axum with `fallback_service`.
/// Under an agent's path, a POST to the path itself is JSON-RPC, `/message:send` and its siblings
/// are REST, and `/.well-known/agent-card.json` is the card. gRPC shares the port.
#[derive(Clone)]
pub struct A2aService {
    pub(super) site: Arc<Site>,
}

impl A2aService {
    /// Serves one agent at the root, with the defaults of [`ServiceBuilder`].
    pub fn new(card: AgentCard, api: Arc<dyn A2aApi>) -> Self {
        Self::builder().agent(card, api).build_unchecked()
    }

    /// For several agents, or other settings.
    pub fn builder() -> ServiceBuilder {
        ServiceBuilder::default()
    }

    /// Authenticates a request to a route of your own exactly as an A2A request, and reads its
    /// extensions and trace.
    pub async fn call_context(&self, head: &Parts) -> Result<CallContext, A2aError> {
        let mut context = super::call::context(&self.site, head).await?;
        context.received_headers = head.headers.clone();
        Ok(context)
    }

    /// `error` as the REST binding answers it, with the authenticator's challenge on a 401.
    pub fn error_response(&self, error: &A2aError) -> Response<Body> {
        with_challenge(&self.site, failure::response(error))
    }
}

impl<B> tower_service::Service<Request<B>> for A2aService
where
    B: http_body::Body<Data = Bytes> + Send + Unpin + 'static,
    B::Error: Into<BoxError> + Send,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response<Body>, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let site = Arc::clone(&self.site);
        let (mut head, mut body) = request.into_parts();
        #[cfg(feature = "grpc")]
        if head.uri.path().starts_with(GRPC_PATH) && site.serves(Binding::Grpc) {
            return Box::pin(async move { Ok(serve_grpc(site, head, body).await) });
        }
        Box::pin(async move {
            let response = serve_http(&site, &mut head, &mut body).await;
            if response.status().is_client_error() && !body.is_end_stream() {
                tokio::spawn(discard(body));
            }
            Ok(with_challenge(&site, response))
        })
    }
}

impl fmt::Debug for A2aService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths = Vec::from_iter(self.site.agents.iter().map(|agent| &agent.path));
        f.debug_struct("A2aService").field("paths", &paths).finish_non_exhaustive()
    }
}

async fn serve_http<B>(site: &Arc<Site>, head: &mut Parts, body: &mut B) -> Response<Body>
where
    B: http_body::Body<Data = Bytes> + Unpin,
{
    let path = head.uri.path().trim_matches('/');
    let located = site.locate(path);
    let (agent, rest) = located.map_or((None, path), |(agent, rest)| (Some(agent), rest));

    let is_card = [CARD_PATH, OLD_CARD_PATH].iter().any(|card_path| rest == &card_path[1..]);
    if is_card
        && matches!(head.method, Method::GET | Method::HEAD)
        && let Some(agent) = agent.or_else(|| site.default_agent())
    {
        return card::serve(site, &site.agents[agent], head);
    }

    #[cfg(feature = "jsonrpc")]
    if agent.is_some()
        && rest.is_empty()
        && head.method == Method::POST
        && site.serves(Binding::JsonRpc)
    {
        let served = match receive(site, agent, Binding::JsonRpc, head, body).await {
            Ok((call, body)) => crate::jsonrpc::serve(call, body),
            Err(error) => return crate::jsonrpc::refusal(&error),
        };
        return served.await;
    }

    #[cfg(feature = "rest")]
    if agent.is_some()
        && site.serves(Binding::Rest)
        && let Some(route) = crate::rest::Route::find(&head.method, rest)
    {
        let served = match receive(site, agent, Binding::Rest, head, body).await {
            Ok((call, body)) => crate::rest::serve(call, route, head.uri.query(), body),
            Err(error) => return failure::response(&error),
        };
        return served.await;
    }

    #[cfg(not(feature = "__json"))]
    let _ = body;
    let message = format!("nothing is served at {} /{path}", head.method);
    failure::response(&A2aError::new(ErrorKind::MethodNotFound, message))
}

/// Reads no body for a caller that is turned away.
#[cfg(feature = "__json")]
async fn receive<B>(
    site: &Arc<Site>,
    agent: Option<usize>,
    binding: Binding,
    head: &mut Parts,
    body: &mut B,
) -> Result<(Call, Bytes), A2aError>
where
    B: http_body::Body<Data = Bytes> + Unpin,
{
    let call = Call::admit(Arc::clone(site), agent, binding, head).await?;
    let body = crate::net::read_request(body, call.max_request_bytes()).await?;
    Ok((call, body))
}

#[cfg(feature = "grpc")]
async fn serve_grpc<B>(site: Arc<Site>, mut head: Parts, body: B) -> Response<Body>
where
    B: http_body::Body<Data = Bytes> + Send + Unpin + 'static,
    B::Error: Into<BoxError> + Send,
{
    let admitted = Call::admit(site, None, Binding::Grpc, &mut head).await;
    match admitted.and_then(|mut call| call.speak(a2a_spec::Dialect::V1).map(|()| call)) {
        Ok(call) => crate::grpc::serve(call, &head.uri.path()[GRPC_PATH.len()..], body).await,
        Err(error) => crate::grpc::refusal(&error),
    }
}

fn with_challenge(site: &Site, mut response: Response<Body>) -> Response<Body> {
    if response.status() == StatusCode::UNAUTHORIZED {
        let own = site.settings.authenticator.as_ref().and_then(|it| it.challenge());
        let challenge = own.unwrap_or(HeaderValue::from_static("Bearer"));
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    response
}

/// Closing a socket with unread bytes resets it, and the caller would never see the refusal.
async fn discard<B: http_body::Body + Unpin>(mut body: B) {
    let read_to_end = async { while body.frame().await.is_some_and(|frame| frame.is_ok()) {} };
    let _ = tokio::time::timeout(DISCARD_TIMEOUT, read_to_end).await;
}

const DISCARD_TIMEOUT: Duration = Duration::from_secs(10);
#[cfg(feature = "grpc")]
const GRPC_PATH: &str = "/lf.a2a.v1.A2AService/";
