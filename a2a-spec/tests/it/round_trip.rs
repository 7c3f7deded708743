//! Any value comes back from its JSON unchanged.

use a2a_spec::v03::V03;
use a2a_spec::{
    AgentCard, Artifact, Content, Dialect, Json, Message, Part, StreamResponse, TaskStatus,
    strategies,
};
use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    // Pretty, so that raw JSON meets whitespace too.
    serde_json::from_str(&serde_json::to_string_pretty(value).expect("written")).expect("read")
}

proptest! {
    #![proptest_config(strategies::config())]

    #[test]
    fn requests(request in strategies::send_message_request()) {
        prop_assert_eq!(through_json(&request), request);
    }

    #[test]
    fn events(event in strategies::stream_response()) {
        prop_assert_eq!(through_json(&event), event);
    }

    #[test]
    fn cards(card in strategies::card()) {
        prop_assert_eq!(through_json(&card), card);
    }

    #[test]
    fn cards_written_for_both_dialects(card in strategies::card()) {
        let merged = serde_json::to_string(&V03(&card)).unwrap();
        prop_assert_eq!(serde_json::from_str::<AgentCard>(&merged).unwrap(), card);
    }

    #[test]
    fn events_in_v03(mut event in strategies::stream_response()) {
        let text = serde_json::to_string(&Dialect::V03.wire(&event)).unwrap();
        unlabel_event(&mut event);
        prop_assert_eq!(Dialect::V03.parse::<StreamResponse>(&text).unwrap(), event);
    }

    #[test]
    fn whitespace_is_all_that_raw_json_loses(json in strategies::json()) {
        let pretty = serde_json::to_string_pretty(&json.decode::<serde_json::Value>().unwrap());
        prop_assert_eq!(Json::from_text(&pretty.unwrap()).unwrap(), json);
    }
}

/// In 0.3 only files have a name and a media type.
fn unlabel_event(event: &mut StreamResponse) {
    fn parts(parts: &mut [Part]) {
        for part in parts {
            if matches!(part.content, Content::Text(_) | Content::Data(_)) {
                (part.filename, part.media_type) = (None, None);
            }
        }
    }
    let message = |message: &mut Message| parts(&mut message.parts);
    let artifact = |artifact: &mut Artifact| parts(&mut artifact.parts);
    let status =
        |status: &mut TaskStatus| status.message.as_deref_mut().into_iter().for_each(message);
    match event {
        StreamResponse::Task(task) => {
            status(&mut task.status);
            task.history.iter_mut().for_each(message);
            task.artifacts.iter_mut().for_each(artifact);
        }
        StreamResponse::Message(reply) => message(reply),
        StreamResponse::StatusUpdate(update) => status(&mut update.status),
        StreamResponse::ArtifactUpdate(update) => artifact(&mut update.artifact),
    }
}
