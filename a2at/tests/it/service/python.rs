//! The demo, whose local agent is a Python program.

use rustix::process::Signal;
use serde_json::json;

use super::Replica;

#[tokio::test]
#[ignore = "needs python3: cargo xtask interop"]
async fn the_python_demo_books_a_trip() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/service/demo.sh");
    let mut command = tokio::process::Command::new(script);
    let demo =
        Replica::of(command.arg("--listen=127.0.0.1:0").env("A2AT", env!("CARGO_BIN_EXE_a2at")))
            .await;
    let answers = [demo.ask("Book a trip").await.1, demo.ask("Paris").await.1];
    demo.process.stop(Signal::TERM).await;
    let expected = ["Which city?", "You have a window seat on flight 7."];
    assert_eq!(answers, expected.map(|answer| json!({ "success": true, "answer": answer })));
}
