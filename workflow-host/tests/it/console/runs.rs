use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Visit, call};
use crate::support::{Bench, CURIOUS_PROBE, LOOK_AND_MEND, PROBE_AND_FIELD, assert_holds, soon};

const ASKING: &str = "{ routes: [{ decide: ask }], proposals: [{ decide: ask }] }";
const ALLOWING: &str = "routes: [{ decide: allow }]";

#[tokio::test]
async fn a_proposal_and_an_edge_are_decided_from_the_inbox() {
    let bench = Bench::new(LOOK_AND_MEND, CURIOUS_PROBE);
    let visit = Visit::start(&bench, ASKING).await;
    let run = visit.launch().await;
    visit.reaches(&run, "parked").await;
    let (_, inbox) = visit.get("questions").await;
    assert_eq!(inbox[0]["form"]["fields"], json!([{ "name": "Area" }, { "name": "Port" }]));
    assert_eq!(inbox[0]["choices"], json!(["accept", "reject", "abort", "fail"]));

    let first = format!("{run}/questions/1");
    let (status, refusal) = visit.post(&first, json!({ "choice": "allow" })).await;
    assert_eq!((status, &refusal["code"]), (400, &json!("bad_request")));
    assert_eq!(visit.post(&first, json!({ "choice": "accept" })).await.0, 400);
    let accept = json!({ "choice": "accept", "values": { "Area": "西区; Port=1", "Port": "7" } });
    assert_eq!(visit.post(&first, accept.clone()).await.0, 204);
    visit.progress(&run, |progress| progress["inquiries"][0]["question"]["id"] == 2).await;
    assert_eq!(visit.post(&first, accept).await.0, 409);
    assert_holds(&format!("{:?}", bench.mock.messages("Probe")[1]), "西区; Port=1");

    let deny = json!({ "choice": "deny", "text": "not tonight" });
    assert_eq!(visit.post(&format!("{run}/questions/2"), deny).await.0, 204);
    visit.reaches(&run, "succeeded").await;
    let (_, view) = visit.get(&run).await;
    assert_eq!(view["steps"][0]["edges"][0]["reason"], "not tonight");
    assert_eq!(view["steps"][1]["state"], "dead");
    assert_eq!(visit.get("questions").await.1, json!([]));
}

#[tokio::test]
async fn the_stream_resumes_after_any_event_and_ends_with_the_run() {
    let visit = Visit::start(&Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD), ALLOWING).await;
    let path = visit.launch().await + "/events";
    let all: Vec<_> = soon(visit.stream(&path, "").await.collect()).await;
    let ids =
        Vec::from_iter(all.iter().filter_map(|event| event.id.as_ref()?.parse::<usize>().ok()));
    assert_eq!(ids, Vec::from_iter(1..=all.len()));
    assert_holds(&String::from_utf8_lossy(&all[all.len() - 1].data), r#""type":"close""#);

    for seen in 1..all.len() {
        let rest: Vec<_> = soon(visit.stream(&path, &seen.to_string()).await.collect()).await;
        assert_eq!(rest, all[seen..]);
    }
    for (id, status) in [(all.len().to_string(), 204), ("9999".into(), 400), ("x".into(), 400)] {
        let request = visit.request("GET", &path).header("last-event-id", id);
        assert_eq!(call(request, &Value::Null).await.0, status);
    }
}

#[tokio::test]
async fn progress_repeats_no_step_that_is_unchanged_and_ends_on_stopping() {
    let agents = "agents: [{ name: Probe }, { name: Field, steps: [{ hold: gate }] }]";
    let (bench, stopping) = (Bench::new(LOOK_AND_MEND, agents), CancellationToken::new());
    let visit = Visit::start_with(&bench, ALLOWING, |it| it.stop_on(stopping.clone())).await;
    let run = visit.launch().await;
    soon(bench.mock.wait_for_messages("Field", 1)).await;

    let stream = visit.stream(&format!("{run}/events?progress=true"), "").await;
    let mut progress = stream.filter(|event| std::future::ready(event.name.is_some()));
    let mut next = async || {
        let event = soon(progress.next()).await?;
        serde_json::from_slice::<Value>(&event.data).ok()
    };
    assert_eq!(next().await.expect("progress")["steps"][0]["state"], "succeeded");
    bench.mock.release("gate");
    loop {
        let progress = next().await.expect("progress");
        assert_ne!(progress["steps"][0]["name"], "look");
        if progress["summary"]["status"] == "succeeded" {
            break;
        }
    }
    stopping.cancel();
    while next().await.is_some() {}
}

#[tokio::test]
async fn a_failed_run_is_retried_and_a_running_one_cancelled() {
    let agents = "agents: [{ name: Probe }, { name: Field, steps: [{ hold: gate }], \
                  rules: [{ times: 1, steps: [{ fail: No van }] }] }]";
    let bench = Bench::new(LOOK_AND_MEND, agents);
    let visit = Visit::start(&bench, ALLOWING).await;
    let run = visit.launch().await;
    visit.reaches(&run, "failed").await;
    assert_eq!(visit.get("runs?status=failed").await.1[0]["workflow"], "Mend a line");
    assert_eq!(visit.get("runs?status=running").await.1, json!([]));
    assert_eq!(visit.get("runs?status=odd").await.1["code"], "bad_request");
    assert_eq!(visit.post(&format!("{run}/resume"), json!({})).await.0, 409);

    assert_eq!(visit.post(&format!("{run}/retry"), json!({})).await.0, 204);
    soon(bench.mock.wait_for_messages("Field", 2)).await;
    assert_eq!(bench.mock.messages("Probe").len(), 1);
    assert_eq!(visit.post(&format!("{run}/cancel"), json!({})).await.0, 204);
    visit.reaches(&run, "cancelled").await;
    assert_eq!(visit.post(&format!("{run}/cancel"), json!({})).await.1["code"], "refused");
}

#[tokio::test]
async fn agents_are_probed_without_being_sent_anything() {
    let bench = Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD);
    let (_, agents) = Visit::start(&bench, ALLOWING).await.get("agents").await;
    let seen = [0, 1].map(|at| json!([agents[at]["card"]["name"], agents[at]["health"]]));
    assert_eq!(seen, [json!(["Field", "answers"]), json!(["Probe", "answers"])]);
    assert_eq!(bench.mock.messages("Probe"), []);
}
