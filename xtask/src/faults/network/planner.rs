//! A service's local agent, over HTTP and behind a proxy, which delegates once and reports back.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use a2a_transport::{Listener, Serving};
use anyhow::{Context, ensure};
use async_trait::async_trait;
use axum::body::Body;
use fastrand::Rng;
use futures_util::stream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::either::Either;

use super::Diary;
use super::proxy::{Plan, Proxy, Upstream};
use super::remote::Remote;

/// How work gets from the service to its remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Without a local agent.
    Forward,
    Delegate,
    SubAgents,
    Workflows,
    /// A workflow takes the place of the local agent.
    Served,
}

pub(super) struct Planner {
    form: Form,
    jobs: Vec<String>,
    /// The `cascade_result` of each run.
    runs: Arc<Mutex<Vec<Value>>>,
    pub(super) proxy: Proxy,
    _serving: Serving,
}

impl Planner {
    pub(super) async fn start(
        form: Form,
        jobs: Vec<String>,
        rng: &mut Rng,
        diary: &Diary,
    ) -> anyhow::Result<Self> {
        let runs = Arc::<Mutex<Vec<Value>>>::default();
        let (noted, delegation) = (runs.clone(), delegation(form, &jobs));
        let run = move |axum::Json(mut run): axum::Json<Value>| async move {
            let result = run["cascade_result"].take();
            let last = match &result {
                Value::Null => delegation,
                _ => json!({ "type": "final_answer_chunk", "data": { "content": result } }),
            };
            noted.lock().push(result);
            let events = [json!({ "type": "thought", "data": { "content": "hm" } }), last];
            let frames = events.map(|event| io::Result::Ok(format!("data: {event}\n\n")));
            ([("content-type", "text/event-stream")], Body::from_stream(stream::iter(frames)))
        };
        let listener = Listener::bind(([127, 0, 0, 1], 0).into()).await?;
        let serving = listener.spawn(axum::Router::new().fallback(run));
        let proxy = Proxy::start(Arc::new(Stateless(serving.local_addr())), diary.clone())?;
        let plan = if rng.u8(..4) == 0 { Plan::draw(rng, 2, 1000) } else { Plan::default() };
        diary.tell(format_args!("{form:?} of {jobs:?}, agent {plan:?}"));
        proxy.arm(plan);
        Ok(Self { form, jobs, runs, proxy, _serving: serving })
    }

    /// Fails if the agent ran twice for one thing, or was told of a success that was none.
    pub(super) async fn check_runs(&self, remote: &Remote) -> anyhow::Result<()> {
        let runs = self.runs.lock().clone();
        let questions = runs.iter().filter(|result| result.is_null()).count();
        ensure!(questions <= 1, "duplicate send: the agent was asked {questions} times");
        // A result may come again after a crash, since the agent's answer to it was lost.
        for result in runs.iter().filter(|it| !it.is_null() && it["error"].is_null()) {
            let (branches, text) = match self.form {
                Form::Forward | Form::Served | Form::Delegate => {
                    (&json!([{ "status": "done", "all": result }]), "/all/workflow_result")
                }
                Form::SubAgents => (&result["sub_agent_results"], "/content"),
                Form::Workflows => (&result["workflow_results"], "/result/workflow_result"),
            };
            let branches = branches.as_array().filter(|it| it.len() == self.jobs.len());
            let branches = branches.with_context(|| format!("a branch is missing: {result}"))?;
            for (job, branch) in self.jobs.iter().zip(branches) {
                if branch["status"] == "done" {
                    let shown = branch.pointer(text).and_then(Value::as_str);
                    remote.check_success(job, shown.unwrap_or_default()).await?;
                }
            }
        }
        Ok(())
    }

    /// Fails unless `answer` is what the agent made of a delegation that succeeded.
    pub(super) fn check_answer(&self, answer: &str) -> anyhow::Result<()> {
        let answer: Value = serde_json::from_str(answer).unwrap_or_default();
        let is_true = answer.is_object() && answer["error"].is_null();
        ensure!(is_true && self.runs.lock().contains(&answer), "false success: {answer}");
        Ok(())
    }
}

fn delegation(form: Form, jobs: &[String]) -> Value {
    let specs =
        Vec::from_iter(jobs.iter().map(|job| json!({ "query": job, "task_description": job })));
    let (kind, data) = match form {
        Form::Forward | Form::Served | Form::Delegate => ("delegate", specs[0].clone()),
        Form::SubAgents => ("sub_agent_dispatch", json!({ "specs": specs })),
        Form::Workflows => ("multi_delegate", json!({ "workflows": specs })),
    };
    json!({ "type": kind, "data": data })
}

/// A server that a restart leaves as it was.
struct Stateless(SocketAddr);

#[async_trait]
impl Upstream for Stateless {
    async fn connect(&self) -> io::Result<Either<TcpStream, UnixStream>> {
        TcpStream::connect(self.0).await.map(Either::Left)
    }

    async fn restart(&self) -> io::Result<()> {
        Ok(())
    }
}
