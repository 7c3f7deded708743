//! The reader and writer of server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use a2a_spec::{A2aError, ErrorKind};
use a2a_transport::sse::{self, Event, Reader};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use tokio::time::Instant;

/// Reads `wire` in chunks that end at `cuts`.
fn read(wire: &[u8], cuts: &[Index], limit: usize) -> Vec<Result<Event, ErrorKind>> {
    let mut cuts = Vec::from_iter(cuts.iter().map(|cut| cut.index(wire.len() + 1)));
    cuts.extend([0, wire.len()]);
    cuts.sort_unstable();
    let chunks = cuts.windows(2).map(|ends| Bytes::copy_from_slice(&wire[ends[0]..ends[1]]));
    let body = StreamBody::new(stream::iter(chunks.map(Frame::data).map(Ok::<_, Infallible>)));
    let events =
        Reader::new(body, limit).map(|event| event.map_err(|error: A2aError| error.kind()));
    events.collect().now_or_never().expect("no waiting")
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let line = || "[a :端😀]{0,6}";
    let event = (of(line()), of(line()), vec(line(), 1..4));
    vec(event.prop_map(|(name, id, data)| Event { name, id, data: data.join("\n").into() }), 0..5)
}

proptest! {
    #![proptest_config(a2a_spec::strategies::config())]

    #[test]
    fn events_are_read_wherever_the_bytes_are_split(
        events in events(),
        end in select(vec!["\n", "\r", "\r\n"]),
        start in select(vec!["", "\u{feff}"]),
        cuts in vec(any::<Index>(), 0..40),
    ) {
        let mut wire = String::from(start);
        for Event { name, id, data } in &events {
            let data = String::from_utf8_lossy(data);
            wire.extend(data.split('\n').map(|line| format!("data: {line}{end}:note{end}")));
            wire.extend(name.iter().map(|name| format!("event: {name}{end}")));
            wire.extend(id.iter().map(|id| format!("id: {id}{end}")));
            wire += end;
        }
        prop_assert_eq!(read(wire.as_bytes(), &cuts, 1000), Vec::from_iter(events.into_iter().map(Ok)));
    }

    #[test]
    fn splitting_changes_nothing_about_any_input(
        pieces in vec(select(vec![
            &b"data"[..], b"event", b":", b" ", b"\r", b"\n", b"\n\n", b"abcdefg", b"\xef\xbb\xbf", b"\xff",
        ]), 0..40),
        cuts in vec(any::<Index>(), 0..40),
        limit in 0..30_usize,
    ) {
        let wire = pieces.concat();
        prop_assert_eq!(read(&wire, &cuts, limit), read(&wire, &[], limit));
    }

    #[test]
    fn what_is_written_is_read_back(events in events(), cuts in vec(any::<Index>(), 0..10)) {
        let items = stream::iter(events.clone());
        let response = sse::response(items, Duration::MAX, |event, writer| {
            if let Some(name) = &event.name {
                writer.name(name);
            }
            if let Some(id) = &event.id {
                writer.id(id);
            }
            writer.text(&String::from_utf8_lossy(&event.data));
        });
        let wire = response.into_body().collect().now_or_never().expect("no waiting");
        let wire = wire.expect("a whole body").to_bytes();
        prop_assert_eq!(read(&wire, &cuts, 1000), Vec::from_iter(events.into_iter().map(Ok)));
    }
}

#[test]
fn the_limit_is_on_the_data_of_one_event() {
    let event = |data: &'static str| Ok(Event { data: data.into(), ..Event::default() });
    let too_large = Err(ErrorKind::InvalidAgentResponse);
    assert_eq!(
        read(b"data: abcd\n\ndata: a\ndata: cd\n\n", &[], 4),
        [event("abcd"), event("a\ncd")]
    );
    for wire in ["data: abcde\n\n", "data: ab\ndata: cd\n\n", ": a line that never ends"] {
        assert_eq!(read(wire.as_bytes(), &[], 4), std::slice::from_ref(&too_large), "{wire}");
    }
}

#[test]
fn fields_are_read_as_the_html_standard_says() {
    let wire = b"id:1\nid: a\0b\nretry: 5\nData: no\ndata\ndata:  two\ndata:\ttab\n\nevent: lost\n\ndata\n\n";
    let first = Event { name: None, id: Some("1".into()), data: "\n two\n\ttab".into() };
    assert_eq!(read(wire, &[], 100), [Ok(first), Ok(Event::default())]);
}

#[test]
fn a_stream_that_ends_inside_an_event_is_broken() {
    assert_eq!(read(b"data: {\"half", &[], 100), [Err(ErrorKind::Connection)]);
    assert_eq!(read(b": half a comm", &[], 100), []);
}

#[tokio::test(start_paused = true)]
async fn ready_items_share_a_write_and_silence_brings_comments() {
    let items = stream::iter(1..=3).chain(stream::pending());
    let interval = Duration::from_secs(5);
    let mut body = sse::response(items, interval, |n, writer| writer.json(&n)).into_body();
    let mut write = async || body.frame().await.unwrap().unwrap().into_data().unwrap();

    let start = Instant::now();
    assert_eq!(write().await, "data: 1\n\ndata: 2\n\ndata: 3\n\n");
    for n in 1..=2 {
        assert_eq!(write().await, ": keep-alive\n\n");
        assert_eq!(start.elapsed(), interval * n);
    }
}

#[tokio::test]
async fn an_endless_burst_is_written_in_bounded_pieces() {
    let response = sse::response(stream::repeat("x"), Duration::MAX, |x, writer| writer.text(x));
    let frame = response.into_body().frame().await.unwrap().unwrap();
    assert!(frame.into_data().unwrap().len() <= 64 << 10);
}

#[tokio::test]
async fn text_cannot_forge_an_event() {
    let forged = "a\n\ndata: b\r\rdata: c";
    let raw = serde_json::value::RawValue::from_string("[1,\n\n2]".into()).unwrap();
    let response = sse::response(stream::iter([()]), Duration::MAX, move |(), writer| {
        writer.name(forged).id(forged).text(forged);
        writer.json(&raw);
    });
    let wire = response.into_body().collect().await.unwrap().to_bytes();
    let data = Vec::from_iter(read(&wire, &[], 100).into_iter().map(|event| event.unwrap().data));
    assert_eq!(data, ["a\n\ndata: b\n\ndata: c", "[1,  2]"]);
}
