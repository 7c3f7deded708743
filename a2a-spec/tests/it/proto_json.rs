//! ProtoJSON: written exactly, read leniently.

use a2a_spec::{
    Content, GetTaskRequest, Json, ListTasksRequest, ListTasksResponse, Message, Part, Role,
    SendMessageRequest, SendMessageResponse, StreamResponse, Task, TaskState, Timestamp, Validate,
};
use serde_json::json;

use crate::{read, try_read};

#[test]
fn snake_case_nulls_enum_numbers_and_unknown_members_are_read() {
    let request: SendMessageRequest = read(&json!({
        "message": {
            "message_id": "m", "context_id": "", "task_id": "t", "role": 1, "metadata": null,
            "extensions": null, "parts": [{ "text": "hi", "media_type": "text/plain", "data": null }],
        },
        "configuration": { "history_length": "2", "return_immediately": true },
        "added_later": { "x": [] },
    }));
    let expected = json!({
        "message": {
            "messageId": "m", "taskId": "t", "role": "ROLE_USER",
            "parts": [{ "text": "hi", "mediaType": "text/plain" }],
        },
        "configuration": { "historyLength": 2, "returnImmediately": true },
    });
    assert_eq!(json!(request), expected);
}

#[test]
fn a_count_is_any_spelling_of_a_whole_number_and_zero_is_not_unset() {
    let length = |value| {
        try_read::<GetTaskRequest>(&json!({ "historyLength": value })).map(|it| it.history_length)
    };
    for five in [json!(5), json!(5.0), json!("5")] {
        assert_eq!(length(five), Ok(Some(5)));
    }
    assert_eq!(length(json!(0)), Ok(Some(0)));
    assert_eq!(length(json!(null)), Ok(None));
    for wrong in [json!(-1), json!(1.5), json!(1_u64 << 31), json!("NaN"), json!(true)] {
        assert!(length(wrong).unwrap_err().contains("a whole number"));
    }
}

#[test]
fn a_part_has_exactly_one_content() {
    assert_eq!(json!(Part::text("")), json!({ "text": "" }));
    assert_eq!(read::<Part>(&json!({ "data": null })), Part::data(Json::null()));
    for wrong in [json!({}), json!({ "filename": "a" }), json!({ "text": "a", "url": "b" })] {
        assert!(try_read::<Part>(&wrong).unwrap_err().contains("exactly one"));
    }
}

#[test]
fn bytes_are_read_in_either_alphabet_with_or_without_padding() {
    for spelling in ["+/8=", "+/8", "-_8=", "-_8"] {
        let part: Part = read(&json!({ "raw": spelling }));
        assert_eq!(part.content, Content::Raw(vec![0xfb, 0xff].into()));
        assert_eq!(json!(part), json!({ "raw": "+/8=" }));
    }
    assert!(try_read::<Part>(&json!({ "raw": "%%" })).unwrap_err().contains("base64"));
}

#[test]
fn times_are_written_in_utc() {
    for (given, written) in [
        ("2027-01-31T16:00:00+08:00", "2027-01-31T08:00:00.000Z"),
        ("2027-01-31t08:00:00.1234z", "2027-01-31T08:00:00.123400Z"),
        ("1969-12-31T23:59:59.000000001Z", "1969-12-31T23:59:59.000000001Z"),
    ] {
        let time: Timestamp = given.parse().unwrap();
        assert_eq!(time.to_string(), written);
        let (seconds, nanos) = time.to_unix();
        assert!(nanos >= 0);
        assert_eq!(Timestamp::from_unix(seconds, nanos), Ok(time));
    }
    for wrong in ["2027-01-31T08:00:00", "0000-01-01T00:00:00Z", "soon"] {
        assert!(wrong.parse::<Timestamp>().is_err(), "{wrong}");
    }
}

#[test]
fn an_empty_page_is_written_in_full() {
    let page: ListTasksResponse = read(&json!({ "tasks": null }));
    assert_eq!(
        json!(page),
        json!({ "tasks": [], "nextPageToken": "", "pageSize": 0, "totalSize": 0 })
    );
}

#[test]
fn an_unknown_state_is_an_error_and_the_unspecified_one_is_no_filter() {
    let status =
        |name| try_read::<ListTasksRequest>(&json!({ "status": name })).map(|it| it.status);
    assert_eq!(status("TASK_STATE_WORKING"), Ok(Some(TaskState::Working)));
    assert_eq!(status("TASK_STATE_UNSPECIFIED"), Ok(None));
    assert!(status("RUNNING").unwrap_err().contains("TASK_STATE_WORKING"));
}

#[test]
fn events_are_read_with_or_without_their_wrapper() {
    let status = json!({ "state": "TASK_STATE_WORKING" });
    let artifact = json!({ "artifactId": "a", "parts": [{ "text": "x" }] });
    for (wrapper, event) in [
        ("task", json!({ "id": "t", "status": status })),
        ("statusUpdate", json!({ "taskId": "t", "contextId": "c", "status": status })),
        ("artifactUpdate", json!({ "taskId": "t", "contextId": "c", "artifact": artifact })),
    ] {
        assert_eq!(json!(read::<StreamResponse>(&event)), json!({ wrapper: event }));
    }
    assert!(try_read::<StreamResponse>(&json!({})).is_err());
    assert!(try_read::<SendMessageResponse>(&json!({ "task": {}, "message": {} })).is_err());
}

#[test]
fn validation_names_the_field() {
    let valid = Message::user([Part::text("hi")]);
    let field = |message| {
        let error = SendMessageRequest::new(message).validate().err();
        error.map(|error| error.violations()[0].field.clone())
    };
    assert_eq!(field(valid.clone()), None);
    assert_eq!(
        field(Message { message_id: "".into(), ..valid.clone() }).unwrap(),
        "message.messageId"
    );
    assert_eq!(field(Message { role: Role::Unspecified, ..valid }).unwrap(), "message.role");
    assert_eq!(field(Message::user([])).unwrap(), "message.parts");
    for (size, allowed) in [(0, false), (1, true), (100, true), (101, false)] {
        let request = ListTasksRequest { page_size: Some(size), ..Default::default() };
        assert_eq!(request.validate().is_ok(), allowed);
    }
}

#[test]
fn a_history_limit_keeps_the_newest_messages() {
    let history = ["a", "b", "c"].map(|text| Message::user([Part::text(text)])).to_vec();
    for (limit, kept) in [(None, "abc"), (Some(9), "abc"), (Some(2), "bc"), (Some(0), "")] {
        let mut task = Task { history: history.clone(), ..Task::default() };
        task.limit_history(limit);
        assert_eq!(task.history.iter().map(Message::text).collect::<String>(), kept);
    }
}
