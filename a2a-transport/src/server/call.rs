//! One call on any binding: from request headers to a context, to the agent, and back.

use std::borrow::Cow;
use std::error::Error;
use std::future::ready;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_spec::{
    A2aApi, A2aError, Binding, CallContext, Dialect, ErrorKind, Text, TraceContext, v03,
};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt, TryStreamExt};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Uri};
use tracing::{Instrument, Span};

use super::card;
use super::site::{Hosted, Site};
use crate::headers;
use crate::listener::marks::{Encrypted, ForeignName, host_name};
use crate::operation::{Reply, Request};

/// A request whose caller is known and allowed in.
pub(crate) struct Call {
    site: Arc<Site>,
    /// The agent that the path names, if the binding has paths.
    agent: Option<usize>,
    binding: Binding,
    uri: Uri,
    encrypted: bool,
    context: CallContext,
}

/// What came of a call.
pub(crate) struct Outcome {
    pub result: Result<Reply, A2aError>,
    /// To add to the response.
    pub headers: HeaderMap,
}

impl Call {
    /// Authenticates the request and takes its headers.
    pub(super) async fn admit(
        site: Arc<Site>,
        agent: Option<usize>,
        binding: Binding,
        head: &mut Parts,
    ) -> Result<Self, A2aError> {
        let mut context = context(&site, head).await?;
        if binding == Binding::Grpc {
            context.deadline = grpc_deadline(&head.headers);
        }
        context.received_headers = std::mem::take(&mut head.headers);
        let encrypted = head.extensions.get::<Encrypted>().is_some();
        Ok(Self { site, agent, binding, uri: head.uri.clone(), encrypted, context })
    }

    /// Checks that the request's `A2A-Version` is the dialect in which it is written.
    pub(crate) fn speak(&mut self, dialect: Dialect) -> Result<(), A2aError> {
        let stated = stated_version(&self.uri, self.received_headers());
        let fits = match stated.as_deref() {
            Some(version) => Dialect::from_version(version) == Some(dialect),
            None => dialect == Dialect::V03 || self.site.settings.assume_v1,
        };
        if !fits {
            let stated = stated.map_or("missing, which means 0.3".into(), |it| format!("{it:.16}"));
            let needed = dialect.version();
            let message = format!("this request needs `A2A-Version: {needed}`, and it is {stated}");
            return Err(A2aError::new(ErrorKind::VersionNotSupported, message));
        }
        self.context.dialect = dialect;
        Ok(())
    }

    // An `async fn` would store the call and the request twice, and every request pays for that.
    pub(crate) fn run(self, mut request: Request) -> impl Future<Output = Outcome> + Send {
        let Self { site, agent, binding, uri, encrypted, mut context } = self;
        let index = match route(&site, agent, &mut request) {
            Ok(index) => index,
            Err(error) => {
                return ready(Outcome { result: Err(error), headers: HeaderMap::new() })
                    .left_future();
            }
        };
        let headers = activated_extensions(&site.agents[index], &context);
        let span = tracing::info_span!(
            "a2a.server",
            operation = request.operation().name(),
            binding = binding.name(),
            agent = site.agents[index].card.name,
            traceparent = context.trace.as_ref().map(tracing::field::display),
        );
        let public_url = matches!(request, Request::GetExtendedAgentCard(_))
            .then(|| card::public_url(&site, &uri, &context.received_headers, encrypted));
        if outlives_its_request(&request) {
            context.received_headers.values_mut().for_each(detach);
        }

        let work = async move {
            let agent = &site.agents[index];
            let deadline = context.deadline;
            let mut work = invoke(&*agent.api, context, request);
            if let Some(deadline) = deadline {
                work = within(deadline, work).boxed();
            }
            let result = match (work.await, public_url) {
                (Ok(Reply::Card(mut card)), Some(url)) => url.map(|url| {
                    card::complete(&site, agent, &url, &mut card);
                    Reply::Card(card)
                }),
                (Ok(Reply::Events(events)), _) => {
                    let span = Span::current();
                    let logged = events.inspect_err(move |error| span.in_scope(|| log(error)));
                    Ok(Reply::Events(Box::pin(logged)))
                }
                (result, _) => result.inspect_err(log),
            };
            Outcome { result, headers }
        };
        work.instrument(span).right_future()
    }

    pub(crate) fn received_headers(&self) -> &HeaderMap {
        &self.context.received_headers
    }

    pub(crate) fn max_request_bytes(&self) -> usize {
        self.site.settings.max_request_bytes
    }

    #[cfg(feature = "__json")]
    pub(super) fn keep_alive(&self) -> Duration {
        self.site.settings.keep_alive
    }

    #[cfg(feature = "jsonrpc")]
    pub(crate) fn serves_v03(&self) -> bool {
        self.site.serves_v03()
    }
}

/// The request's `A2A-Version`, from its header or else its query.
pub(super) fn stated_version<'a>(uri: &'a Uri, sent: &'a HeaderMap) -> Option<Cow<'a, str>> {
    let in_header = sent.get(headers::VERSION).map(HeaderValue::as_bytes);
    let in_query = || {
        let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
        Some(pairs.find(|(name, _)| name.eq_ignore_ascii_case(headers::VERSION.as_str()))?.1)
    };
    let is_set = |version: &Cow<'_, str>| !version.trim().is_empty();
    in_header.map(String::from_utf8_lossy).filter(is_set).or_else(in_query).filter(is_set)
}

/// Who is calling, with which extensions and in which trace.
pub(super) async fn context(site: &Site, head: &Parts) -> Result<CallContext, A2aError> {
    let caller = match &site.settings.authenticator {
        Some(authenticator) => Some(authenticator.authenticate(head).await.inspect_err(log)?),
        None => check_name(site, head).map(|()| None)?,
    };
    let mut context = CallContext::new();
    context.caller = caller;
    context.extensions = extensions(&head.headers)?;
    context.trace = trace(&head.headers);
    Ok(context)
}

/// Without authentication, being on this machine is all that protects the service.
fn check_name(site: &Site, head: &Parts) -> Result<(), A2aError> {
    let foreign = head.extensions.get::<ForeignName>().and_then(|_| host_name(&head.headers));
    let Some(name) = foreign else { return Ok(()) };
    let public_url = site.settings.public_url.as_ref().and_then(|url| url.parse::<Uri>().ok());
    if public_url.is_some_and(|url| url.host().is_some_and(|host| host.eq_ignore_ascii_case(name)))
    {
        return Ok(());
    }
    let message = format!("to be reached as {name:.255}, this service needs it as its public URL");
    Err(A2aError::new(ErrorKind::PermissionDenied, message))
}

/// At the root, a tenant that is an agent's path picks that agent. It is then removed, so that
/// the agent sees the same tasks whichever way it is reached.
fn route(site: &Site, by_path: Option<usize>, request: &mut Request) -> Result<usize, A2aError> {
    let tenant = request.tenant_mut();
    let at_root = by_path.is_none_or(|agent| site.agents[agent].path.is_empty());
    let by_tenant = tenant.as_deref().and_then(|tenant| site.agent_at(tenant));
    let by_tenant = by_tenant.filter(|agent| at_root || Some(*agent) == by_path);
    if by_tenant.is_some() {
        *tenant = None;
    }
    let agent = by_tenant.or(by_path).or_else(|| site.default_agent());
    agent.ok_or_else(|| A2aError::invalid_field("tenant", "must be the one in an agent's card"))
}

/// Whether the agent is likely to keep the context for long after the response has begun.
fn outlives_its_request(request: &Request) -> bool {
    match request {
        Request::SendMessage(params) => params.configuration.return_immediately,
        Request::SendStreamingMessage(_) => true,
        _ => false,
    }
}

/// A received value shares the connection's read buffer, and would keep all 8 KiB of it alive.
fn detach(value: &mut HeaderValue) {
    if let Ok(mut copy) = HeaderValue::from_bytes(value.as_bytes()) {
        copy.set_sensitive(value.is_sensitive());
        *value = copy;
    }
}

type Work<'a> = BoxFuture<'a, Result<Reply, A2aError>>;

fn invoke(api: &dyn A2aApi, call: CallContext, request: Request) -> Work<'_> {
    use Request::*;
    match request {
        SendMessage(it) => api.send_message(call, it).map_ok(Reply::Sent).boxed(),
        SendStreamingMessage(it) => {
            api.send_streaming_message(call, it).map_ok(Reply::Events).boxed()
        }
        GetTask(it) => api.get_task(call, it).map_ok(Reply::Task).boxed(),
        ListTasks(it) => api.list_tasks(call, it).map_ok(Reply::Tasks).boxed(),
        CancelTask(it) => api.cancel_task(call, it).map_ok(Reply::Task).boxed(),
        SubscribeToTask(it) => api.subscribe_to_task(call, it).map_ok(Reply::Events).boxed(),
        CreatePushConfig(it) => api.create_push_config(call, it).map_ok(Reply::PushConfig).boxed(),
        GetPushConfig(it) if call.dialect == Dialect::V03 => {
            v03::get_push_config(api, call, it).map_ok(Reply::PushConfig).boxed()
        }
        GetPushConfig(it) => api.get_push_config(call, it).map_ok(Reply::PushConfig).boxed(),
        ListPushConfigs(it) => api.list_push_configs(call, it).map_ok(Reply::PushConfigs).boxed(),
        DeletePushConfig(it) => api.delete_push_config(call, it).map_ok(|()| Reply::Empty).boxed(),
        GetExtendedAgentCard(it) => {
            api.get_extended_agent_card(call, it).map_ok(Box::new).map_ok(Reply::Card).boxed()
        }
    }
}

async fn within(deadline: Instant, work: Work<'_>) -> Result<Reply, A2aError> {
    let late = |_| Err(A2aError::new(ErrorKind::DeadlineExceeded, "the deadline passed"));
    tokio::time::timeout_at(deadline.into(), work).await.unwrap_or_else(late)
}

/// The cause stays on this side, so the log is the only place to find it.
fn log(error: &A2aError) {
    match error.source() {
        Some(cause) if error.kind().http_status() >= 500 => tracing::error!(cause, "{error}"),
        _ => tracing::debug!(reason = error.kind().reason(), "{error}"),
    }
}

fn extensions(map: &HeaderMap) -> Result<Vec<Text>, A2aError> {
    let mut uris = Vec::new();
    for dialect in [Dialect::V1, Dialect::V03] {
        for list in map.get_all(headers::extensions(dialect)) {
            for uri in String::from_utf8_lossy(list.as_bytes()).split(',').map(str::trim) {
                if uri.is_empty() || uris.iter().any(|known: &Text| known == uri) {
                    continue;
                }
                if uris.len() == MAX_EXTENSIONS {
                    let message = format!("a request may name at most {MAX_EXTENSIONS} extensions");
                    return Err(A2aError::new(ErrorKind::InvalidRequest, message));
                }
                uris.push(uri.into());
            }
        }
    }
    Ok(uris)
}

/// The response header that lists what the caller asked for and the card declares.
fn activated_extensions(agent: &Hosted, context: &CallContext) -> HeaderMap {
    let declared = agent.card.capabilities.extensions.iter().map(|extension| &*extension.uri);
    let activated = Vec::from_iter(declared.filter(|uri| context.activates(uri)));
    let mut map = HeaderMap::new();
    if !activated.is_empty()
        && let Ok(list) = HeaderValue::try_from(activated.join(","))
    {
        map.insert(headers::extensions(context.dialect), list);
    }
    map
}

fn trace(map: &HeaderMap) -> Option<TraceContext> {
    let mut trace: TraceContext = map.get(headers::TRACEPARENT)?.to_str().ok()?.parse().ok()?;
    let states = map.get_all(headers::TRACESTATE).iter().filter_map(|state| state.to_str().ok());
    trace.state =
        Some(Vec::from_iter(states).join(",")).filter(|it| !it.is_empty()).map(Text::from);
    Some(trace)
}

fn grpc_deadline(map: &HeaderMap) -> Option<Instant> {
    let timeout = map.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = timeout.split_at(timeout.len().checked_sub(1)?);
    let unit = match unit {
        "H" => Duration::from_hours(1),
        "M" => Duration::from_mins(1),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    Instant::now().checked_add(unit.checked_mul(count.parse().ok()?)?)
}

const MAX_EXTENSIONS: usize = 128;
