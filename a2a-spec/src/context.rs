//! What travels with a call beside its parameters.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::HeaderMap;

use crate::{Caller, Dialect, Text, TraceContext};

/// What travels with a call beside its parameters.
///
/// A client binding turns it into headers; a server binding builds it from them. It dereferences
/// to its [`CallFields`], and is one pointer wide, since every layer hands it on by value.
#[derive(Clone, Default)]
pub struct CallContext(Box<CallFields>);

/// The contents of a [`CallContext`].
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CallFields {
    /// Who is calling, as the server's authenticator named them. Clients never send it.
    pub caller: Option<Caller>,
    /// On a client, headers to add to the request.
    pub headers: HeaderMap,
    /// On a server, the headers of the request. Clients never send these, so a context can be
    /// passed on to another agent without leaking the caller's credentials.
    pub received_headers: HeaderMap,
    /// The URIs of the extensions activated for the call: the `A2A-Extensions` header.
    pub extensions: Vec<Text>,
    /// The trace that the call belongs to.
    pub trace: Option<TraceContext>,
    /// When to give up on the call, and on its stream if it has one.
    pub deadline: Option<Instant>,
    /// How long a stream may be silent, in place of the client's default.
    pub idle_timeout: Option<Duration>,
    /// Told whenever a stream receives bytes, keep-alives included.
    pub on_activity: Option<OnActivity>,
    /// On a server, the dialect in which the request came.
    pub dialect: Dialect,
    /// Typed values for layers in this process. They never reach the wire.
    pub local: http::Extensions,
}

impl CallContext {
    /// An anonymous call without a deadline.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the caller of an in-process call.
    #[must_use]
    pub fn with_caller(mut self, caller: impl Into<Caller>) -> Self {
        self.caller = Some(caller.into());
        self
    }

    /// Adds a header to the request.
    #[must_use]
    pub fn with_header(mut self, name: http::HeaderName, value: http::HeaderValue) -> Self {
        self.headers.append(name, value);
        self
    }

    /// Activates an extension.
    #[must_use]
    pub fn with_extension(mut self, uri: impl Into<Text>) -> Self {
        let uri = uri.into();
        if !self.activates(&uri) {
            self.extensions.push(uri);
        }
        self
    }

    /// Places the call in a trace.
    #[must_use]
    pub fn with_trace(mut self, trace: TraceContext) -> Self {
        self.trace = Some(trace);
        self
    }

    /// Gives up after `timeout`, counted from now.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.deadline = Instant::now().checked_add(timeout);
        self
    }

    /// Whether the extension is activated.
    pub fn activates(&self, uri: &str) -> bool {
        self.extensions.iter().any(|active| active == uri)
    }
}

impl Deref for CallContext {
    type Target = CallFields;

    fn deref(&self) -> &CallFields {
        &self.0
    }
}

impl DerefMut for CallContext {
    fn deref_mut(&mut self) -> &mut CallFields {
        &mut self.0
    }
}

impl fmt::Debug for CallContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Shows only the names of headers, since their values hold credentials.
impl fmt::Debug for CallFields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallContext")
            .field("caller", &self.caller)
            .field("headers", &Vec::from_iter(self.headers.keys()))
            .field("received_headers", &Vec::from_iter(self.received_headers.keys()))
            .field("extensions", &self.extensions)
            .field("trace", &self.trace)
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}

/// A function to call on each sign of life from a stream.
#[derive(Clone)]
pub struct OnActivity(Arc<dyn Fn() + Send + Sync>);

impl OnActivity {
    /// Wraps `notify`, which must not block.
    pub fn new(notify: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(notify))
    }

    /// Reports a sign of life.
    pub fn notify(&self) {
        (self.0)();
    }
}

impl fmt::Debug for OnActivity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnActivity").finish_non_exhaustive()
    }
}
