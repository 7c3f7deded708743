//! The server, given bytes that our client would not send.

use a2a_spec::MAX_JSON_DEPTH;
use bytes::Bytes;
use http::{Request, Version};
use http_body_util::BodyExt;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use super::{LIMIT, Served, field, framed, http_client};

async fn post(served: &Served, method: &str, media_type: &str, body: Vec<u8>) -> (Status, Bytes) {
    let request = Request::post(format!("{}/lf.a2a.v1.A2AService/{method}", served.serving.url()))
        .version(Version::HTTP_2)
        .header("content-type", media_type)
        .header("a2a-version", "1.0")
        .body(body.into());
    let response = http_client().send(request.expect("a request"), None).await;
    let (head, body) = response.expect("a response").into_parts();
    let body = body.collect().await.expect("a whole body");
    let status = Status::from_header_map(body.trailers().unwrap_or(&head.headers));
    (status.expect("a status"), body.to_bytes())
}

/// A `SendMessageRequest` with one part.
fn send(part: &[u8]) -> Vec<u8> {
    framed(&field(2, [field(1, "m"), vec![0x20, 1], field(5, part)].concat()))
}

#[tokio::test]
async fn fields_are_read_in_any_order_and_unknown_ones_are_skipped() {
    let served = Served::start().await;
    let one = [&[0x11][..], &1_f64.to_le_bytes()].concat();
    let entry = [field(2, [field(9, "later"), one.clone()].concat()), field(1, "k")].concat();
    let request = [field(3, field(1, entry)), field(15, "later"), field(2, "t")].concat();
    let (status, reply) =
        post(&served, "CancelTask", "application/grpc+proto", framed(&request)).await;
    assert_eq!(status.code(), Code::Ok);
    let metadata = field(1, [field(1, "k"), field(2, one)].concat());
    assert_eq!(reply, framed(&[field(1, "t"), field(3, []), field(6, metadata)].concat()));
}

#[tokio::test]
async fn a_bad_request_gets_its_named_refusal_and_never_reaches_the_agent() {
    let served = Served::start().await;
    let valid = send(&field(1, "hi"));
    let nested = |depth| (0..depth).fold(Vec::new(), |inner, _| field(6, field(1, inner)));
    let not_a_number = [&[0x11][..], &f64::NAN.to_le_bytes()].concat();
    for (body, reason, cause) in [
        (Vec::new(), "INVALID_REQUEST", "exactly one"),
        (valid[..valid.len() - 1].to_vec(), "INVALID_REQUEST", "exactly one"),
        (valid.repeat(2), "INVALID_REQUEST", "exactly one"),
        (send(&field(2, vec![0; LIMIT])), "REQUEST_TOO_LARGE", "limit of 1048576 bytes"),
        (framed(&[0xff; 8]), "INVALID_PARAMS", "failed to decode"),
        (send(&[]), "INVALID_PARAMS", "message.parts: expected one of"),
        (send(&field(1, [0xff])), "INVALID_PARAMS", "UTF-8"),
        (send(&field(4, field(3, [0xff]))), "INVALID_PARAMS", "UTF-8"),
        (send(&field(4, [0x1a, 9])), "INVALID_PARAMS", "cut short"),
        (send(&field(4, not_a_number)), "INVALID_PARAMS", "NaN is not a JSON number"),
        (send(&field(4, nested(MAX_JSON_DEPTH + 1))), "INVALID_PARAMS", "deeper than 100"),
        (send(&field(4, nested(5_000))), "INVALID_PARAMS", "deeper than 100"),
        (framed(&field(2, [0x20, 9])), "INVALID_PARAMS", "message.role: 9 is no Role"),
    ] {
        let (status, _) = post(&served, "SendMessage", "application/grpc", body).await;
        assert!(status.message().contains(cause), "{cause}: {status}");
        let info = status.get_details_error_info().unwrap();
        assert_eq!((&*info.reason, &*info.domain), (reason, "a2a-protocol.org"), "{cause}");
    }
    assert!(served.agent.sends.lock().is_empty());
}

#[tokio::test]
async fn a_negative_count_is_a_field_violation() {
    let served = Served::start().await;
    let mut request = field(2, "t");
    prost::encoding::int32::encode(3, &-1, &mut request);
    let (status, _) = post(&served, "GetTask", "application/grpc", framed(&request)).await;
    assert_eq!(status.code(), Code::InvalidArgument);
    let violations = status.get_details_bad_request().unwrap().field_violations;
    assert_eq!(violations[0].field, "history_length");
}

#[tokio::test]
async fn what_the_server_does_not_speak_is_refused() {
    let served = Served::start().await;
    let valid = send(&field(1, "hi"));
    let compressed = [&[1][..], &valid[1..]].concat();
    for (method, media_type, body, code) in [
        ("Teleport", "application/grpc", valid.clone(), Code::Unimplemented),
        ("SendMessage", "application/grpc", compressed, Code::Unimplemented),
        ("SendMessage", "text/plain", valid, Code::InvalidArgument),
    ] {
        assert_eq!(post(&served, method, media_type, body).await.0.code(), code);
    }
    assert!(served.agent.sends.lock().is_empty());
}
