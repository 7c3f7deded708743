//! JSON as other stacks write and expect it.

use a2a_server::Echo;
use a2a_spec::{
    CancelTaskRequest, GetTaskRequest, Json, Message, Part, SendMessageRequest,
    SubscribeToTaskRequest, TaskState,
};
use serde_json::json;

use crate::behaviour::ask_once;
use crate::support::*;

run_on!(every_binding: p23_integers_stay_integers);
run_on!(json: p23_number_spelling_and_key_order_survive, p24_replies_may_hold_unknown_members_and_nulls);

async fn echoed(via: Via, data: &str) -> String {
    let message = Message::user([Part::data(Json::from_text(data).expect("JSON"))]);
    let task = Rig::new(via, Echo).await.send(SendMessageRequest::new(message)).await;
    task.artifacts[0].parts[0].as_data().expect("a data part").get().into()
}

async fn p23_integers_stay_integers(via: Via) {
    let data = r#"{"a":1,"b":[-7,0,9007199254740991],"c":0.5}"#;
    assert_eq!(echoed(via, data).await, data);
}

async fn p23_number_spelling_and_key_order_survive(via: Via) {
    let data = r#"{"z":1.50,"a":123456789012345678901234567890,"m":1e3,"b":1.0}"#;
    assert_eq!(echoed(via, data).await, data);
}

async fn p24_replies_may_hold_unknown_members_and_nulls(via: Via) {
    let state = if via == Via::V03 { "working" } else { "TASK_STATE_WORKING" };
    let status = json!({"state": state, "message": null, "mood": 1});
    let task = json!({"kind": "task", "id": "t", "status": status, "artifacts": null, "new": {}});
    let peer = Peer::new([answer(200, "", &via.wrap(&task.to_string()))]).await;
    let task = peer.api(via).get_task(call(), GetTaskRequest::new("t")).await.expect("a task");
    assert_eq!((task.status.state, task.artifacts.len()), (TaskState::Working, 0));
}

#[tokio::test]
async fn p24_requests_may_hold_unknown_members_and_empty_lists_are_written() {
    let rig = Rig::new(Via::Rest, Echo).await;
    let empty = json!({"tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0});
    assert_eq!(json_of(&rig.raw("GET /tasks?new=1", &[], "").await), empty);
    let listed = rig.rpc(json!({"jsonrpc": "2.0", "id": 1, "method": "ListTasks"})).await;
    assert_eq!(listed["result"], empty);

    let parts = json!([{"text": "hi", "new": 1}]);
    let message = json!({"message_id": "m", "role": 1, "parts": parts, "extensions": null});
    let params = json!({"message": message, "configuration": null, "new": []});
    let rest = json_of(&rig.raw("POST /message:send", &[], params.to_string()).await);
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params, "new": 1});
    for reply in [&rest, &rig.rpc(call).await["result"]] {
        assert_eq!(reply["task"]["status"]["state"], "TASK_STATE_COMPLETED");
    }
}

#[tokio::test]
async fn p26_the_rest_server_subscribes_on_both_verbs_and_cancels_without_a_body() {
    let rig = Rig::new(Via::Rest, ask_once).await;
    for (verb, body) in [("GET", ""), ("POST", "null"), ("POST", "{}")] {
        let id = rig.send(say("repair")).await.id;
        let uri = format!("{}/tasks/{id}:subscribe?A2A-Version=1.0", rig.serving.url());
        let request = http::Request::builder().method(verb).uri(uri).body(body.into());
        let stream = http().send(request.expect("a request"), None).await.expect("a response");

        let canceled = json_of(&rig.raw(&format!("POST /tasks/{id}:cancel"), &[], body).await);
        assert_eq!(canceled["status"]["state"], "TASK_STATE_CANCELED");
        let events = in_time(stream.into_body().bytes(usize::MAX)).await.expect("a whole stream");
        assert!(String::from_utf8_lossy(&events).contains("TASK_STATE_CANCELED"), "{verb}");
    }
}

#[tokio::test]
async fn p26_the_rest_client_falls_back_to_get_and_never_sends_null() {
    let task = r#"{"id":"t","status":{"state":"TASK_STATE_CANCELED"}}"#;
    let stream = format!("{}data: {{\"task\":{task}}}\n\n", events_head());
    let mut peer = Peer::new([answer(405, "", ""), stream, answer(200, "", task)]).await;
    let api = peer.api(Via::Rest);
    let events = api.subscribe_to_task(call(), SubscribeToTaskRequest::new("t")).await;
    assert_eq!(all(events.expect("a stream")).await.len(), 1);
    api.cancel_task(call(), CancelTaskRequest::new("t")).await.expect("a task");

    let requests = peer.requests();
    assert!(requests[0].starts_with("POST /tasks/t:subscribe "));
    assert!(requests[1].starts_with("GET /tasks/t:subscribe "));
    assert!(requests[2].ends_with("\r\n\r\n{\"id\":\"t\"}"), "{}", requests[2]);
}

#[tokio::test]
async fn p27_in_v03_only_an_explicit_false_returns_at_once() {
    let (agent, mut strings) = puppet();
    let rig = Rig::new(Via::V03, agent).await;
    let send = async |configuration| {
        let parts = json!([{"kind": "text", "text": "hi"}]);
        let message = json!({"kind": "message", "messageId": "m", "role": "user", "parts": parts});
        let params = json!({"message": message, "configuration": configuration});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": params});
        let reply = json_of(&rig.raw("POST /", &[("a2a-version", "")], call.to_string()).await);
        reply["result"]["status"]["state"].clone()
    };

    let finish = async {
        let turn = strings.turn().await;
        turn.saved().await.expect("a stored task");
        rig.get(turn.task_id()).await;
        turn.complete().await.expect("a live turn");
    };
    assert_eq!(tokio::join!(send(json!({"acceptedOutputModes": []})), finish).0, "completed");
    let at_once = send(json!({"blocking": false})).await;
    assert!(at_once == "working" || at_once == "submitted", "{at_once}");
}
