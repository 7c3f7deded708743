//! W3C Trace Context.

use std::fmt;
use std::num::{NonZeroU64, NonZeroU128};
use std::str::FromStr;

use crate::Text;

/// A position in a distributed trace. Parses from and displays as a `traceparent` header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceContext {
    /// The whole trace.
    pub trace_id: NonZeroU128,
    /// The span that makes the call.
    pub span_id: NonZeroU64,
    /// The trace flags; bit 0 says that the trace is sampled.
    pub flags: u8,
    /// The `tracestate` header, passed on as it came.
    pub state: Option<Text>,
}

impl TraceContext {
    /// The start of a new, sampled trace.
    pub fn root() -> Self {
        let trace_id = NonZeroU128::MIN.saturating_add(fastrand::u128(..));
        Self { trace_id, span_id: random_span_id(), flags: 1, state: None }
    }

    /// A new span in the same trace.
    #[must_use]
    pub fn child(&self) -> Self {
        Self { span_id: random_span_id(), ..self.clone() }
    }
}

impl FromStr for TraceContext {
    type Err = InvalidTraceparent;

    fn from_str(traceparent: &str) -> Result<Self, InvalidTraceparent> {
        parse(traceparent.trim()).ok_or(InvalidTraceparent)
    }
}

impl fmt::Display for TraceContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.trace_id, self.span_id, self.flags)
    }
}

/// A text that is no `traceparent`. Receivers ignore such a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a W3C traceparent")]
pub struct InvalidTraceparent;

fn parse(traceparent: &str) -> Option<TraceContext> {
    let mut fields = traceparent.split('-');
    let mut hex = |digits: usize| {
        let field = fields.next().filter(|field| field.len() == digits)?;
        let lower_hex = field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        u128::from_str_radix(field, 16).ok().filter(|_| lower_hex)
    };
    let version = hex(2).filter(|version| *version != 0xff)?;
    let trace_id = NonZeroU128::new(hex(32)?)?;
    let span_id = NonZeroU64::new(hex(16)?.try_into().ok()?)?;
    let flags = hex(2)?.try_into().ok()?;
    // Later versions may add fields; version 0 may not.
    let well_ended = version > 0 || fields.next().is_none();
    well_ended.then_some(TraceContext { trace_id, span_id, flags, state: None })
}

fn random_span_id() -> NonZeroU64 {
    NonZeroU64::MIN.saturating_add(fastrand::u64(..))
}
