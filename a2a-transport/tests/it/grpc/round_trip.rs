//! Values come back from protobuf as they went in.

use a2a_spec::{
    A2aError, AgentInterface, Binding, CallContext, Delivery, ErrorKind, GetTaskRequest, Json,
    ListTasksRequest, MAX_JSON_DEPTH, Message, Part, SendMessageRequest, SendMessageResponse,
    StreamResponse, Task, strategies,
};
use futures_util::{StreamExt, TryStreamExt};
use proptest::prelude::*;
use tokio::runtime::Runtime;

use super::Served;

fn for_any<T: std::fmt::Debug>(values: BoxedStrategy<T>, check: impl AsyncFn(&Served, T)) {
    let runtime = Runtime::new().expect("a runtime");
    let served = runtime.block_on(Served::start());
    proptest!(strategies::config(), |(value in values)| runtime.block_on(check(&served, value)));
}

#[test]
fn any_request() {
    for_any(strategies::send_message_request(), async |served, request| {
        let reply = served.client.send_message(CallContext::new(), request.clone()).await.unwrap();
        assert_eq!(reply, SendMessageResponse::Message(request.message.clone()));
        assert_eq!(served.agent.sends.lock().pop(), Some(request));
    });
}

#[test]
fn any_event() {
    for_any(strategies::stream_response(), async |served, event| {
        *served.agent.events.lock() = vec![Ok(event.clone())];
        let events = served.client.send_streaming_message(CallContext::new(), Default::default());
        assert_eq!(events.await.unwrap().try_collect::<Vec<_>>().await.unwrap(), [event]);
    });
}

#[test]
fn any_card() {
    for_any(strategies::card(), async |served, card| {
        // Without an interface, the service would add its own.
        let card = card.with_interface(AgentInterface::new(Binding::Grpc, "agent.example:443"));
        served.agent.card.lock().clone_from(&card);
        let read = served.client.get_extended_agent_card(CallContext::new(), Default::default());
        assert_eq!(read.await.unwrap(), card);
    });
}

#[tokio::test]
async fn a_list_request_keeps_zero_apart_from_unset() {
    let served = Served::start().await;
    let full = r#"{"tenant":"t","contextId":"c","status":"TASK_STATE_FAILED","pageSize":0,
        "pageToken":"p","historyLength":0,"statusTimestampAfter":"1970-01-01T00:00:00Z",
        "includeArtifacts":true}"#;
    for request in [ListTasksRequest::default(), serde_json::from_str(full).unwrap()] {
        served.client.list_tasks(CallContext::new(), request.clone()).await.unwrap();
        assert_eq!(served.agent.lists.lock().pop(), Some(request));
    }
}

async fn echo(served: &Served, json: &str) -> Result<String, A2aError> {
    let data = Json::from_text(json).expect("valid JSON");
    let request = SendMessageRequest::new(Message::user([Part::data(data)]));
    match served.client.send_message(CallContext::new(), request).await? {
        SendMessageResponse::Message(reply) => {
            Ok(reply.parts[0].as_data().expect("data").to_string())
        }
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn numbers_are_doubles_and_whole_ones_come_back_as_integers() {
    let served = Served::start().await;
    let given = "[42,1.0,-7,1e3,0.1,2.2250738585072011e-308,1e300,9007199254740992]";
    let expected = "[42,1,-7,1000,0.1,2.225073858507201e-308,1e+300,9007199254740992]";
    assert_eq!(echo(&served, given).await.unwrap(), expected);
}

#[tokio::test]
async fn an_integer_is_refused_rather_than_rounded() {
    let served = Served::start().await;
    for number in ["9007199254740993", "-9007199254740993", "123456789012345678901234567890"] {
        let error = echo(&served, &format!(r#"{{"\\":[{number}]}}"#)).await.unwrap_err();
        assert_eq!(error.delivery(), Delivery::NotSent);
        assert!(error.message().contains("message.parts.data: gRPC would round"), "{error}");
    }
    let exact = r#"["\" 9007199254740993",-9007199254740994,0.30000000000000004]"#;
    assert_eq!(echo(&served, exact).await.unwrap(), exact);
}

#[tokio::test]
async fn a_list_that_would_round_an_integer_names_the_task() {
    let (served, big) = (Served::start().await, Json::from_text("9007199254740993").unwrap());
    let task = |id: &str| Task { id: id.into(), ..Task::default() };
    let in_history =
        Task { history: vec![Message::user([Part::data(big.clone())])], ..task("big") };
    let in_metadata = Task { metadata: a2a_spec::Metadata::new().with("n", big), ..task("big") };
    for (unfit, is_avoidable) in [(in_history, true), (in_metadata, false)] {
        *served.agent.tasks.lock() = vec![task("fine"), unfit];
        let listed = served.client.list_tasks(CallContext::new(), ListTasksRequest::default());
        let error = listed.await.unwrap_err();
        assert!(error.message().contains("task `big`"), "{error}");
        assert_eq!(error.message().contains("historyLength 0"), is_avoidable, "{error}");
    }
}

#[tokio::test]
async fn key_order_and_values_of_every_length_and_depth_survive() {
    let served = Served::start().await;
    let deepest = r#"{"k":"#.repeat(MAX_JSON_DEPTH) + "null" + &"}".repeat(MAX_JSON_DEPTH);
    assert_eq!(echo(&served, &deepest).await.unwrap(), deepest);
    // Around each length at which a protobuf length prefix grows.
    for length in (105..130).chain(16_360..16_386) {
        let json = format!(r#"{{"z":["{}"],"a":{{}}}}"#, "x".repeat(length));
        assert_eq!(echo(&served, &json).await.unwrap(), json);
    }
}

#[tokio::test]
async fn json_without_a_protobuf_form_is_not_sent() {
    let served = Served::start().await;
    for json in ["1e999", r#""\ud800""#] {
        let error = echo(&served, json).await.unwrap_err();
        assert_eq!(error.delivery(), Delivery::NotSent);
        assert!(error.message().contains("message.parts.data"), "{error}");
    }
    assert!(served.agent.sends.lock().is_empty());
}

#[tokio::test]
async fn an_event_without_a_protobuf_form_ends_the_stream_after_those_before_it() {
    let served = Served::start().await;
    let unfit = Message::agent([Part::data(Json::from_text("1e999").unwrap())]);
    let task = StreamResponse::Task(Task { id: "t".into(), ..Task::default() });
    *served.agent.events.lock() = vec![Ok(task.clone()), Ok(StreamResponse::Message(unfit))];
    let events = served.client.send_streaming_message(CallContext::new(), Default::default());
    let events: Vec<_> = events.await.unwrap().map_err(|error| error.kind()).collect().await;
    assert_eq!(events, [Ok(task), Err(ErrorKind::InvalidAgentResponse)]);
}

#[tokio::test]
async fn an_error_too_long_for_a_header_is_shortened_and_keeps_its_kind() {
    let served = Served::start().await;
    let request = GetTaskRequest::new("线".repeat(100_000));
    let error = served.client.get_task(CallContext::new(), request).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TaskNotFound);
    assert!(error.message().starts_with("task \"线线") && error.message().ends_with("线..."));
}

/// All calls to an agent share one connection, and with it one flow-control window.
#[tokio::test]
async fn streams_that_are_not_read_do_not_hold_up_other_calls() {
    let served = Served::start().await;
    let large = Message::agent([Part::raw(vec![0; super::LIMIT / 2])]);
    *served.agent.events.lock() = vec![Ok(StreamResponse::Message(large)); 8];
    let mut unread = Vec::new();
    for _ in 0..12 {
        let call = CallContext::new().with_timeout(std::time::Duration::from_secs(60));
        let mut events =
            served.client.send_streaming_message(call, Default::default()).await.unwrap();
        events.next().await.unwrap().unwrap();
        unread.push(events);
    }
}
