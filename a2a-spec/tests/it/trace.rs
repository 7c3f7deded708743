//! The `traceparent` header.

use a2a_spec::TraceContext;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const SPAN: &str = "00f067aa0ba902b7";

#[test]
fn a_header_is_written_as_it_was_read_and_a_child_stays_in_the_trace() {
    let header = format!("00-{TRACE}-{SPAN}-01");
    let parent: TraceContext = header.parse().unwrap();
    assert_eq!(parent.to_string(), header);
    let child = parent.child();
    assert_eq!((child.trace_id, child.flags), (parent.trace_id, 1));
    assert_ne!(child.span_id, parent.span_id);
    let root = TraceContext::root();
    assert_eq!(root.to_string().parse(), Ok(root));
}

#[test]
fn a_later_version_is_read_as_far_as_it_is_known() {
    let later: TraceContext = format!("cc-{TRACE}-{SPAN}-00-more").parse().unwrap();
    assert_eq!(later.to_string(), format!("00-{TRACE}-{SPAN}-00"));
}

#[test]
fn malformed_headers_are_refused() {
    for wrong in [
        String::new(),
        format!("ff-{TRACE}-{SPAN}-01"),
        format!("00-{TRACE}-{SPAN}-01-more"),
        format!("00-{TRACE}-{SPAN}-+1"),
        format!("00-{}-{SPAN}-01", TRACE.to_uppercase()),
        format!("00-{:032}-{SPAN}-01", 0),
        format!("00-{TRACE}-{:016}-01", 0),
    ] {
        assert!(wrong.parse::<TraceContext>().is_err(), "{wrong}");
    }
}
