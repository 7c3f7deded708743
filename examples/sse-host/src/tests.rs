use std::time::Duration;

use a2a_mock::{Mock, Step};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(120);

#[tokio::test]
async fn a_client_that_stays_gets_the_whole_run() -> anyhow::Result<()> {
    let agents = super::agents(Step::progress("Testing"));
    let mut reply = String::new();
    timeout(PATIENCE, start_run(&agents).await?.read_to_string(&mut reply)).await??;

    let events = Vec::from_iter(reply.lines().filter_map(|line| line.strip_prefix("event: ")));
    assert!(matches!(events[..], ["start", .., "complete", "close"]), "{reply}");
    assert_eq!(agents.messages("Field")[0].text(), "Line 7 is down. Repair it");
    assert!(agents.cancels("Field").is_empty());
    Ok(())
}

#[tokio::test]
async fn a_client_that_leaves_cancels_the_remote_task() -> anyhow::Result<()> {
    let agents = super::agents(Step::hold("never"));
    let mut lines = BufReader::new(start_run(&agents).await?).lines();
    while !timeout(PATIENCE, lines.next_line()).await??.expect("a line").contains("Splicing") {}
    assert!(agents.cancels("Field").is_empty());

    drop(lines);
    Ok(timeout(PATIENCE, agents.wait_for_cancels("Field", 1)).await?)
}

async fn start_run(agents: &Mock) -> anyhow::Result<TcpStream> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let mut socket = TcpStream::connect(listener.local_addr()?).await?;
    tokio::spawn(axum::serve(listener, super::router(agents)?).into_future());
    let request = "POST /runs HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
        content-type: application/json\r\ncontent-length: 16\r\n\r\n\"Line 7 is down\"";
    socket.write_all(request.as_bytes()).await?;
    Ok(socket)
}
