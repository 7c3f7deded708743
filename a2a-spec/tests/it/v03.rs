//! The JSON of the 0.3 dialect.

use std::fmt::Debug;

use a2a_spec::v03::{self, Translate, V03};
use a2a_spec::{
    AgentCard, DeleteTaskPushNotificationConfigRequest, Dialect, GetTaskRequest,
    ListTaskPushNotificationConfigsResponse, Operation, SendMessageRequest, SendMessageResponse,
    StreamResponse,
};
use serde_json::{Value, json};

use crate::{read, try_read};

#[track_caller]
fn assert_translates<T: Translate + PartialEq + Debug>(current: &Value, older: &Value) {
    let value: T = read(current);
    assert_eq!(json!(V03(&value)), *older);
    assert_eq!(read::<V03<T>>(older).0, value);
}

#[test]
fn a_send_with_every_kind_of_part() {
    let current = json!({
        "message": { "messageId": "m", "role": "ROLE_USER", "parts": [
            { "text": "hi", "metadata": { "k": 1 } },
            { "data": { "port": 7 } },
            { "data": [1] },
            { "raw": "aGk=", "filename": "a.txt", "mediaType": "text/plain" },
            { "url": "https://files.example/a" },
        ] },
        "configuration": {
            "returnImmediately": true, "historyLength": 3,
            "taskPushNotificationConfig": { "url": "u", "authentication": { "scheme": "Bearer" } },
        },
    });
    let older = json!({
        "message": { "kind": "message", "messageId": "m", "role": "user", "parts": [
            { "kind": "text", "text": "hi", "metadata": { "k": 1 } },
            { "kind": "data", "data": { "port": 7 } },
            { "kind": "data", "data": { "value": [1] }, "metadata": { "data_part_compat": true } },
            { "kind": "file", "file": { "bytes": "aGk=", "name": "a.txt", "mimeType": "text/plain" } },
            { "kind": "file", "file": { "uri": "https://files.example/a" } },
        ] },
        "configuration": {
            "blocking": false, "historyLength": 3, "acceptedOutputModes": [],
            "pushNotificationConfig": { "url": "u", "authentication": { "schemes": ["Bearer"] } },
        },
    });
    assert_translates::<SendMessageRequest>(&current, &older);
}

#[test]
fn only_an_explicit_false_returns_at_once() {
    for configuration in
        [json!(null), json!({}), json!({ "blocking": null }), json!({ "blocking": true })]
    {
        let V03(request): V03<SendMessageRequest> =
            read(&json!({ "configuration": configuration }));
        assert!(!request.configuration.return_immediately);
    }
}

#[test]
fn a_history_length_of_zero_does_not_carry_over() {
    let zero = json!({ "id": "t", "historyLength": 0 });
    assert_eq!(read::<V03<GetTaskRequest>>(&zero).0.history_length, None);
    assert_eq!(json!(V03(&read::<GetTaskRequest>(&zero))), json!({ "id": "t" }));
}

#[test]
fn a_status_update_is_final_when_the_task_ends_or_asks() {
    for (current, older, last) in [
        ("UNSPECIFIED", "unknown", false),
        ("WORKING", "working", false),
        ("AUTH_REQUIRED", "auth-required", false),
        ("INPUT_REQUIRED", "input-required", true),
        ("CANCELED", "canceled", true),
    ] {
        let status = json!({ "state": format!("TASK_STATE_{current}") });
        assert_translates::<StreamResponse>(
            &json!({ "statusUpdate": { "taskId": "t", "contextId": "c", "status": status } }),
            &json!({
                "kind": "status-update", "taskId": "t", "contextId": "c",
                "status": { "state": older }, "final": last,
            }),
        );
    }
}

#[test]
fn a_result_without_kind_or_time_zone_is_read_and_a_non_result_is_not() {
    let task = json!({ "id": "t", "status": { "state": "completed", "timestamp": "2027-01-31T08:00:00" } });
    assert_eq!(
        json!(read::<V03<SendMessageResponse>>(&task).0),
        json!({ "task": { "id": "t", "status": { "state": "TASK_STATE_COMPLETED" } } })
    );
    assert!(try_read::<V03<SendMessageResponse>>(&json!({})).is_err());
}

#[test]
fn webhooks() {
    assert_translates::<ListTaskPushNotificationConfigsResponse>(
        &json!({ "configs": [{ "taskId": "t", "id": "w", "url": "u", "token": "k" }] }),
        &json!([{ "taskId": "t", "pushNotificationConfig": { "id": "w", "url": "u", "token": "k" } }]),
    );
    assert_translates::<DeleteTaskPushNotificationConfigRequest>(
        &json!({ "taskId": "t", "id": "w" }),
        &json!({ "id": "t", "pushNotificationConfigId": "w" }),
    );
}

#[test]
fn the_empty_result_is_read_in_both_spellings() {
    for (dialect, written) in [(Dialect::V1, json!({})), (Dialect::V03, Value::Null)] {
        assert_eq!(json!(dialect.wire(&())), written);
        assert!(dialect.parse::<()>("null").is_ok() && dialect.parse::<()>("{}").is_ok());
    }
}

#[test]
fn every_operation_but_listing_has_a_method() {
    for operation in Operation::ALL {
        let expected = (operation != Operation::ListTasks).then_some(operation);
        assert_eq!(v03::method(operation).and_then(v03::operation), expected);
    }
}

#[test]
fn a_card_gains_the_older_members_only_with_an_older_interface() {
    let key = json!({ "location": "header", "name": "X-Key", "description": "d" });
    let mut card: AgentCard = read(&json!({
        "supportedInterfaces": [
            { "url": "new", "protocolBinding": "JSONRPC", "protocolVersion": "1.0" },
            { "url": "old", "protocolBinding": "JSONRPC", "protocolVersion": "0.3" },
        ],
        "securitySchemes": { "key": { "apiKeySecurityScheme": key } },
        "securityRequirements": [{ "schemes": { "key": {} } }],
    }));
    let both = json!(V03(&card));
    assert_eq!([&both["url"], &both["preferredTransport"]], ["old", "JSONRPC"]);
    assert_eq!(both["security"], json!([{ "key": [] }]));
    assert_eq!(
        both["securitySchemes"]["key"],
        json!({ "apiKeySecurityScheme": key, "type": "apiKey", "in": "header", "name": "X-Key", "description": "d" })
    );
    card.supported_interfaces.pop();
    assert_eq!(json!(V03(&card)), json!(card));
}
