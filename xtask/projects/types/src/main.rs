//! The types alone, with no runtime.

use a2a_spec::{Json, Message, Part};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let message = Message::user([Part::data(Json::from_text(r#"{ "dBm": -31.50 }"#)?)]);
    let wire = Json::encode(&message)?;
    assert!(wire.get().contains(r#"{"data":{"dBm":-31.50}}"#), "{wire}");
    assert_eq!(wire.decode::<Message>()?, message);
    Ok(())
}
