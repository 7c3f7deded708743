//! An agent behind a proxy, and the truth about what happened at it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use a2a_mock::{Item, Mock, MockAgent, Propose, Rule, Script, Step};
use a2a_spec::{
    A2aApi, AgentCard, AgentInterface, Binding, CallContext, Connector, Dialect, ListTasksRequest,
    Task, TaskState,
};
use a2a_transport::{A2aService, Client, Listener, Serving};
use anyhow::{Context, ensure};
use async_trait::async_trait;
use fastrand::Rng;
use parking_lot::Mutex;
use tokio::net::{TcpStream, UnixStream};
use tokio_util::either::Either;

use super::Diary;
use super::gateway::{Gateway, Whim, Whims};
use super::proxy::{Plan, Proxy, Upstream};
use super::stubborn::{Defiance, Stubborn};
use crate::faults::{BINDINGS, direct_http};

/// What the agent does with a message, whose text starts with the name of one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Job {
    /// Streams the [`CHUNKS`] and completes.
    Works,
    /// Does so once its proposal is accepted.
    Negotiates,
    /// Does so with a question after the first chunk.
    Asks,
    Fails,
    /// Runs until it is cancelled.
    Lingers,
}

pub(super) const AGENT: &str = "Remote";
pub(super) const CHUNKS: [&str; 3] = ["<one>", "<two>", "<three>"];

pub(super) struct Remote {
    /// Its one interface is the proxy.
    pub(super) card: AgentCard,
    /// Whether a connection to it may fall silent for good.
    pub(super) silences: bool,
    proxy: Proxy,
    host: Arc<Host>,
}

impl Remote {
    pub(super) async fn start(rng: &mut Rng, faults: usize, diary: &Diary) -> io::Result<Self> {
        let pause = Step::delay(Duration::from_millis(rng.u64(..40)));
        let work = [Step::progress("begun"), pause.clone(), Step::chunks(CHUNKS), pause.clone()];
        let proposal = Step::propose(Propose::information([Item::named("Port")]));
        let (before, after) = CHUNKS.split_at(1);
        let [before, after] = [before, after].map(|chunks| Step::chunks(chunks.iter().copied()));
        let rule =
            |job: Job, steps: &[Step]| Rule::new(steps.to_vec()).when_text(format!("{job:?}"));
        let agent = MockAgent::new(AGENT)
            .streaming(rng.u8(..5) > 0)
            .rule(rule(Job::Works, &work))
            .rule(rule(Job::Negotiates, &[&[proposal], &work[..]].concat()))
            .rule(rule(Job::Asks, &[before, Step::ask("Go on?"), pause.clone(), after]))
            .rule(rule(Job::Fails, &[Step::artifact("<half>"), pause, Step::fail("no")]))
            .rule(rule(Job::Lingers, &[Step::artifact("<half>"), Step::hold("never")]));
        let (script, whims) = (Script::new([agent]), Whims::draw(rng));
        let defiance = rng
            .choice([Defiance::RefusesCancel, Defiance::IgnoresCancel])
            .filter(|_| rng.u8(..5) == 0);
        let host = Arc::new(Host {
            script,
            whims,
            defiance,
            diary: diary.clone(),
            lives: Mutex::default(),
        });
        host.restart().await?;

        let proxy = Proxy::start(host.clone(), diary.clone())?;
        let plan = Plan::draw(rng, faults, 3000);
        let binding = BINDINGS[rng.usize(..BINDINGS.len())];
        let mut interface = AgentInterface::new(binding, format!("http://{}", proxy.address));
        if binding == Binding::JsonRpc && rng.u8(..4) == 0 {
            interface.protocol_version = Dialect::V03.version().into();
        }
        diary.tell(format_args!("{binding:?} {}, {plan:?}", interface.protocol_version));
        let (card, silences) = (host.script.cards().remove(0), plan.silences());
        proxy.arm(plan);
        Ok(Self { card: card.with_interface(interface), silences, proxy, host })
    }

    pub(super) fn connect(&self) -> anyhow::Result<Arc<dyn A2aApi>> {
        Ok(Client::new(direct_http()).connect(&self.card)?)
    }

    pub(super) async fn heal(&self) {
        self.host.whims.end();
        self.proxy.heal().await;
    }

    /// The tasks that have not ended. Those from before a restart died with their process.
    pub(super) async fn unfinished(&self) -> anyhow::Result<Vec<Task>> {
        let mut tasks = self.tasks(1).await?;
        tasks.retain(|task| !task.status.state.is_terminal());
        Ok(tasks)
    }

    async fn tasks(&self, latest_lives: usize) -> anyhow::Result<Vec<Task>> {
        let apis = Vec::from_iter(self.host.lives.lock().iter().flat_map(|it| it.0.api(AGENT)));
        let mut tasks = Vec::new();
        for api in apis.into_iter().rev().take(latest_lives) {
            let everything = ListTasksRequest { include_artifacts: true, ..Default::default() };
            tasks.extend(api.list_tasks(CallContext::new(), everything).await?.tasks);
        }
        Ok(tasks)
    }

    /// Fails if a job arrived twice, or more than `replies` replies to its task.
    ///
    /// A client that has no card may first ask for a stream, which this agent may refuse.
    pub(super) async fn check_sends(&self, has_card: bool, replies: usize) -> anyhow::Result<()> {
        let allowed = 1 + usize::from(!has_card && !self.card.streams());
        let mut left = BTreeMap::<String, usize>::new();
        for message in self.host.lives.lock().iter().flat_map(|life| life.0.messages(AGENT)) {
            let (what, meant) = match &message.task_id {
                Some(task) => (task.to_string(), replies),
                None => (message.text(), 1),
            };
            let left = left.entry(what.clone()).or_insert(meant * allowed);
            *left = left.checked_sub(1).with_context(|| format!("duplicate send: {what}"))?;
        }
        let tasks = self.tasks(usize::MAX).await?;
        let jobs = BTreeSet::from_iter(tasks.iter().map(|task| task.history[0].text()));
        ensure!(jobs.len() == tasks.len(), "duplicate send: {} tasks for {jobs:?}", tasks.len());
        Ok(())
    }

    /// Fails unless `job` completed here, and `shown` holds its chunks in order.
    pub(super) async fn check_success(&self, job: &str, shown: &str) -> anyhow::Result<()> {
        let tasks = self.tasks(usize::MAX).await?;
        let task = tasks.iter().find(|task| task.history.iter().any(|it| it.text() == job));
        let state = task.map(|task| task.status.state);
        ensure!(state == Some(TaskState::Completed), "false success: {job} is {state:?}");
        // A2A numbers no events, so a chunk that comes twice is what the agent said.
        let is_whole = if self.host.diary.has(&format!("{:?}", Whim::RepeatsEvents)) {
            CHUNKS.iter().all(|chunk| shown.contains(chunk))
        } else {
            shown.replace('\n', "") == CHUNKS.concat()
        };
        ensure!(is_whole, "false success: {job} gave {shown}");
        Ok(())
    }
}

/// The agent's process. It remembers no tasks over a restart.
struct Host {
    script: Script,
    whims: Whims,
    defiance: Option<Defiance>,
    diary: Diary,
    lives: Mutex<Vec<(Mock, Serving)>>,
}

#[async_trait]
impl Upstream for Host {
    async fn connect(&self) -> io::Result<Either<TcpStream, UnixStream>> {
        let address = self.lives.lock().last().map(|(_, serving)| serving.local_addr());
        let server = TcpStream::connect(address.ok_or(io::ErrorKind::NotConnected)?).await?;
        server.set_nodelay(true)?;
        Ok(Either::Left(server))
    }

    async fn restart(&self) -> io::Result<()> {
        let mock = Mock::in_process(self.script.clone());
        let mut agent = mock.api(AGENT).ok_or(io::ErrorKind::NotFound)?;
        if let Some(defiance) = self.defiance {
            agent = Arc::new(Stubborn { agent, defiance, diary: self.diary.clone() });
        }
        let service = A2aService::new(mock.cards().remove(0), agent);
        let gateway = Gateway { service, whims: self.whims.clone(), diary: self.diary.clone() };
        let listener =
            Listener::bind(([127, 0, 0, 1], 0).into()).await.map_err(io::Error::other)?;
        self.lives.lock().push((mock, listener.spawn(gateway)));
        Ok(())
    }
}
