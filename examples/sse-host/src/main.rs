//! A host that streams a run as server-sent events, and cancels it when the client goes away.
//!
//! ```sh
//! cargo run --bin sse-host
//! curl -N URL/runs --json '"Line 7 is down"'
//! ```
//!
//! Press Ctrl-C in `curl` during the repair, and the agent's task is cancelled too.

use std::time::Duration;

use a2a_mock::{Mock, MockAgent, Script};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::StreamExt;
use tokio::net::TcpListener;
use workflow_engine::psop::{CheckedWorkflow, Step, Subtask, Workflow};
use workflow_engine::{Callbacks, EngineClient, ExecutePsop, MessageContent};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let agents = agents(a2a_mock::Step::delay(Duration::from_secs(3)));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, router(&agents)?).await?)
}

#[derive(Clone)]
struct Host {
    workflow: CheckedWorkflow,
    client: EngineClient,
}

fn router(agents: &Mock) -> anyhow::Result<Router> {
    let workflow = Workflow::new("Mend a line")
        .step(Step::new("diagnose").task(Subtask::new("Probe", "Find the fault")).then("repair"))
        .step(Step::new("repair").task(Subtask::new("Field", "Repair it")))
        .check()?;
    let client = EngineClient::builder().cards(agents.cards(), &agents.connector()).build()?;
    Ok(Router::new().route("/runs", post(run)).with_state(Host { workflow, client }))
}

async fn run(
    State(host): State<Host>,
    Json(intent): Json<String>,
) -> Result<impl IntoResponse, (StatusCode, String)> {
    let control = Callbacks::new().on_task(|task| async move {
        let intent = &task.workflow_input.runtime_intent;
        Ok(MessageContent::text(format!("{intent}. {}", task.instruction)))
    });
    let run = ExecutePsop::new(host.workflow, control, &host.client).intent(intent).stream().await;
    let run = run.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;

    // The response owns the run. axum drops it on disconnect, and a dropped run that has no
    // journal cancels itself and its remote tasks.
    let events = run.map(|event| Event::default().event(event.name()).json_data(&event));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

/// Stand-ins for real agents, whose cards and an `a2a_transport::Client` would take their place.
fn agents(repair: a2a_mock::Step) -> Mock {
    use a2a_mock::Step;
    Mock::in_process(Script::new([
        MockAgent::new("Probe").steps([Step::artifact("No light on port 7")]),
        MockAgent::new("Field").steps([Step::progress("Splicing"), repair, Step::artifact("Up")]),
    ]))
}

#[cfg(test)]
mod tests;
