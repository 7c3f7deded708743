//! A second front end is one small type.
//!
//! ```sh
//! cargo run -p a2a-service --example second_front_end
//! curl -N URL/chat/room-7 -H 'content-type: application/json' -d '{"say":"hello"}'
//! ```

use std::time::Duration;

use a2a_service::config::ChannelsConfig;
use a2a_service::{
    BoxError, Channel, ChannelRequest, Event, InvalidRequest, Invocation, RawRequest, Service,
    ServiceConfig,
};
use a2a_spec::{Json, JsonError};
use a2a_transport::Listener;
use futures_util::stream;
use serde_json::json;

/// Reads `{"say": TEXT}` and streams `{"kind", "text"}`.
struct Chat;

impl Channel for Chat {
    fn parse_request(&self, request: &RawRequest) -> Result<ChannelRequest, InvalidRequest> {
        let said = request.body.get("say").and_then(Json::as_string);
        Ok(ChannelRequest {
            query: said.ok_or_else(|| InvalidRequest::new("say is required"))?.into_owned(),
            conversation_id: request.path.get("room").cloned().unwrap_or_default(),
            stream: true,
            ..ChannelRequest::default()
        })
    }

    fn format_event(
        &self,
        event: &Event,
        _: &ChannelRequest,
        _: Duration,
    ) -> Result<Option<Json>, JsonError> {
        Json::encode(&json!({ "kind": event.kind, "text": event.content() })).map(Some)
    }
}

const CHANNELS: &str = r#"{
    "channels": [{ "name": "chat", "class": "Chat" }],
    "routes": [{ "channel": "chat", "path_template": "/chat/{room}" }]
}"#;

async fn service() -> Result<Service, BoxError> {
    let shout = |run: Invocation| stream::iter([Ok(Event::answer(&run.query.to_uppercase()))]);
    let channels: ChannelsConfig = serde_json::from_str(CHANNELS)?;
    let builder = Service::builder(ServiceConfig::default()).agent(shout);
    Ok(builder.channel("Chat", Chat).channels_config(channels).build().await?)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let listener = Listener::bind("127.0.0.1:0".parse()?).await?;
    println!("{}", listener.url());
    listener.serve(service().await?.router(), std::future::pending()).await;
    Ok(())
}

#[tokio::test]
async fn the_front_end_gets_frames_in_its_own_format() -> Result<(), BoxError> {
    let serving = Listener::bind("127.0.0.1:0".parse()?).await?.spawn(service().await?.router());
    let request = http::Request::post(format!("{}/chat/room-7", serving.url()))
        .header("content-type", "application/json")
        .body(r#"{"say":"hello"}"#.into())?;
    let reply = a2a_transport::net::HttpClient::new().fetch(request, 1024, None).await?;
    assert_eq!(reply.body(), "data: {\"kind\":\"final_answer_chunk\",\"text\":\"HELLO\"}\n\n");
    Ok(())
}
