//! The client, given answers that our server would not send.

use std::convert::Infallible;
use std::time::Duration;

use a2a_spec::{A2aError, CallContext, Delivery, ErrorKind, GetTaskRequest, Task};
use a2a_transport::Serving;
use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Response};
use http_body::Frame;
use http_body_util::StreamBody;

use super::{LIMIT, connect, field, framed, listener};

type Headers = &'static [(&'static str, &'static str)];

const OK: Headers = &[("grpc-status", "0")];

fn header_map(headers: Headers) -> HeaderMap {
    let parse = |(name, value): &(&str, &str)| Some((name.parse().ok()?, value.parse().ok()?));
    headers.iter().filter_map(parse).collect()
}

/// Answers every call with these pieces of body and then these trailers, if any.
async fn peer(pieces: Vec<Vec<u8>>, trailers: Headers) -> Serving {
    serve(move |_| {
        let data = pieces.clone().into_iter().map(|piece| Frame::data(Bytes::from(piece)));
        let end = (!trailers.is_empty()).then(|| Frame::trailers(header_map(trailers)));
        grpc(Body::new(StreamBody::new(stream::iter(data.chain(end).map(Ok::<_, Infallible>)))))
    })
    .await
}

async fn serve(
    answer: impl Fn(HeaderMap) -> Response<Body> + Clone + Send + Sync + 'static,
) -> Serving {
    listener().await.spawn(Router::new().fallback(async move |headers| answer(headers)))
}

fn grpc(body: Body) -> Response<Body> {
    Response::builder().header("content-type", "application/grpc").body(body).expect("a response")
}

async fn get_task(peer: &Serving, call: CallContext) -> Result<Task, A2aError> {
    connect(peer.url()).get_task(call, GetTaskRequest::new("t")).await
}

#[tokio::test]
async fn events_are_read_wherever_the_bytes_are_split() {
    let body = framed(&field(1, field(1, "t"))).repeat(3);
    for size in [1, 4, 7, body.len()] {
        let peer = peer(body.chunks(size).map(Vec::from).collect(), OK).await;
        let client = connect(peer.url());
        let events = client.send_streaming_message(CallContext::new(), Default::default()).await;
        let ids = events.unwrap().map(|event| event.unwrap().task_id().unwrap().to_string());
        assert_eq!(ids.collect::<String>().await, "ttt");
    }
}

#[tokio::test]
async fn a_status_without_usable_details_goes_by_its_code() {
    let cases: [(Headers, _, _); 6] = [
        (
            &[("grpc-status", "5"), ("grpc-status-details-bin", "%%")],
            ErrorKind::TaskNotFound,
            Delivery::Refused,
        ),
        (&[("grpc-status", "12")], ErrorKind::UnsupportedOperation, Delivery::Refused),
        (&[("grpc-status", "16")], ErrorKind::Unauthenticated, Delivery::Refused),
        (&[("grpc-status", "8")], ErrorKind::ResourceExhausted, Delivery::Unknown),
        (&[("grpc-status", "14")], ErrorKind::Unavailable, Delivery::Unknown),
        (&[("grpc-status", "odd")], ErrorKind::Unknown, Delivery::Unknown),
    ];
    for (trailers, kind, delivery) in cases {
        let error = get_task(&peer(vec![], trailers).await, CallContext::new()).await.unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (kind, delivery), "{trailers:?}");
    }
}

#[tokio::test]
async fn a_broken_answer_never_passes_for_a_refusal_or_a_success() {
    let task = framed(&field(1, "t"));
    let oversized = [&[0][..], &(LIMIT as u32 + 1).to_be_bytes()].concat();
    let cases: [(Vec<u8>, Headers, _); 7] = [
        (task.clone(), &[], ErrorKind::Connection),
        (task[..6].to_vec(), OK, ErrorKind::Connection),
        (task.clone(), &[("grpc-status", "3")], ErrorKind::InvalidParams),
        (Vec::new(), OK, ErrorKind::InvalidAgentResponse),
        (task.repeat(2), OK, ErrorKind::InvalidAgentResponse),
        (framed(&[0xff]), OK, ErrorKind::InvalidAgentResponse),
        (oversized, OK, ErrorKind::InvalidAgentResponse),
    ];
    for (body, trailers, kind) in cases {
        let peer = peer(vec![body], trailers).await;
        let error = get_task(&peer, CallContext::new()).await.unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (kind, Delivery::Unknown), "{error}");
    }
}

#[tokio::test]
async fn a_gateways_answer_is_the_error_it_stands_for() {
    for (status, kind) in
        [(401, ErrorKind::Unauthenticated), (200, ErrorKind::InvalidAgentResponse)]
    {
        let page = move |_| Response::builder().status(status).body("Sign in".into()).unwrap();
        assert_eq!(
            get_task(&serve(page).await, CallContext::new()).await.unwrap_err().kind(),
            kind
        );
    }
}

#[tokio::test]
async fn the_server_is_told_the_deadline() {
    let peer = serve(|headers| {
        let mut response = grpc(Body::empty());
        response.headers_mut().extend(header_map(&[("grpc-status", "10")]));
        response.headers_mut().insert("grpc-message", headers["grpc-timeout"].clone());
        response
    })
    .await;
    for (hours, unit, at_most) in [(1, 'm', 3_600_000), (100, 'S', 360_000)] {
        let call = CallContext::new().with_timeout(Duration::from_hours(hours));
        let told = get_task(&peer, call).await.unwrap_err();
        let count: u64 = told.message().strip_suffix(unit).unwrap().parse().unwrap();
        assert!((at_most / 2..=at_most).contains(&count), "{told}");
    }
}

#[tokio::test]
async fn an_answer_that_stalls_after_its_head_runs_out_of_time() {
    let peer =
        serve(|_| grpc(Body::from_stream(stream::pending::<Result<Bytes, Infallible>>()))).await;
    let call = CallContext::new().with_timeout(Duration::from_millis(500));
    assert_eq!(get_task(&peer, call).await.unwrap_err().kind(), ErrorKind::DeadlineExceeded);
}
