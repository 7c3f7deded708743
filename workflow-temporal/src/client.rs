//! Reaching Temporal, and starting runs on it.

use std::fmt;
use std::time::Duration;

use a2a_spec::Text;
use secrecy::{ExposeSecret, SecretString};
use temporalio_client::errors::{ClientConnectError, WorkflowInteractionError, WorkflowStartError};
use temporalio_client::{
    Client, ClientOptions, ConnectionOptions, GrpcCompression, TlsOptions, WorkflowHandle,
    WorkflowIdReusePolicy, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use url::{Host, Url};
use workflow_engine::machine::Plan;
use workflow_engine::{ControlPoint, EngineClient, JournalError, Refusal};

use crate::verbatim::Verbatim;
use crate::wire::{Input, Origin};
use crate::workflow::PsopRun;
use crate::{Error, NewRun, TemporalRun, Worker, limits};

/// A connection to a Temporal service, for one task queue. Clones share it.
#[derive(Clone)]
pub struct Temporal {
    pub(crate) client: Client,
    pub(crate) task_queue: String,
}

impl Temporal {
    /// The same connection for another task queue.
    #[must_use]
    pub fn on_queue(&self, task_queue: impl Into<String>) -> Self {
        Self { client: self.client.clone(), task_queue: task_queue.into() }
    }

    /// A worker that does this queue's runs with `control` and the agents of `client`.
    pub fn worker(&self, control: impl ControlPoint, client: &EngineClient) -> Worker {
        Worker::new(self.clone(), control, client)
    }

    /// Leaves a run for the workers. An id that Temporal still knows is refused.
    pub async fn start(&self, run: NewRun) -> Result<(), Error> {
        check(&run).map_err(Error::Refused)?;
        let id = run.id.clone();
        let options = WorkflowStartOptions::new(&self.task_queue, id.as_str())
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
            .build();
        let input = Verbatim(Input::from(Origin::New(run)));
        match self.client.start_workflow(PsopRun::run, input, options).await {
            Ok(_) => Ok(()),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Err(JournalError::Exists(id).into()),
            Err(WorkflowStartError::Rpc(status)) => Err(Error::of_service(&status)),
            Err(error) => Err(Error::service(error)),
        }
    }

    /// Reads a run, once a worker has begun it. A run that its worker refused is an error.
    pub async fn read(&self, id: &str) -> Result<TemporalRun, Error> {
        TemporalRun::read(self.execution(id)).await
    }

    /// Asks that a run and its remote tasks be cancelled. The request waits for a worker.
    pub async fn cancel(&self, id: &str) -> Result<(), Error> {
        let execution = self.execution(id);
        if !execution.is_open().await? {
            return Err(Error::Refused(Refusal::Finished.to_string()));
        }
        execution.handle.cancel(Default::default()).await.map_err(|it| execution.error(it))
    }

    fn execution(&self, id: &str) -> Execution {
        Execution { id: id.into(), handle: self.client.get_workflow_handle(id) }
    }
}

impl fmt::Debug for Temporal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Temporal").field("task_queue", &self.task_queue).finish_non_exhaustive()
    }
}

fn check(run: &NewRun) -> Result<(), String> {
    Plan::check_id(&run.id).map_err(|error| error.to_string())?;
    let steps = || run.workflow.steps.iter();
    let decisions = steps().flat_map(|step| &step.next).filter(|edge| edge.is_conditional());
    let jobs = steps().map(|step| step.subtasks.len()).sum::<usize>() + decisions.count();
    if jobs > limits::JOBS {
        return Err(format!(
            "the workflow has {jobs} subtasks and conditions, and a run on Temporal takes at most {}",
            limits::JOBS
        ));
    }
    limits::check_size("the workflow", run).map(drop).map_err(|failure| failure.to_string())
}

/// The latest execution of a run.
pub(crate) struct Execution {
    pub(crate) id: Text,
    pub(crate) handle: WorkflowHandle<Client, PsopRun>,
}

impl Execution {
    /// Another program's workflow of this id counts as no run.
    pub(crate) async fn is_open(&self) -> Result<bool, Error> {
        use temporalio_client::WorkflowExecutionStatus::{ContinuedAsNew, Paused, Running};
        let about = self.handle.describe(Default::default()).await.map_err(|it| self.error(it))?;
        if about.workflow_type() != crate::workflow::TYPE {
            return Err(JournalError::NotFound(self.id.clone()).into());
        }
        Ok(matches!(about.status(), Running | ContinuedAsNew | Paused))
    }

    pub(crate) async fn history(&self) -> Result<Vec<HistoryEvent>, Error> {
        let history = self.handle.fetch_history(Default::default());
        history.into_events().await.map_err(|it| self.error(it))
    }

    fn error(&self, error: WorkflowInteractionError) -> Error {
        match error {
            WorkflowInteractionError::NotFound(status)
                if status.message().starts_with("Namespace") =>
            {
                Error::of_service(&status)
            }
            WorkflowInteractionError::NotFound(_) => JournalError::NotFound(self.id.clone()).into(),
            WorkflowInteractionError::Rpc(status) => Error::of_service(&status),
            error => Error::service(error),
        }
    }
}

impl fmt::Debug for Execution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Execution").field(&self.id).finish()
    }
}

/// Where a Temporal service is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Server {
    /// `HOST:PORT`, or `https://HOST:PORT` for TLS verified against the system's roots.
    pub address: String,
    /// The namespace.
    pub namespace: String,
    /// Ties runs to the workers that have their agents and control point.
    pub task_queue: String,
    /// Sent as a bearer token, and only over TLS or to loopback.
    pub api_key: Option<SecretString>,
}

impl Server {
    /// The namespace unless another is set.
    pub const NAMESPACE: &str = "default";
    /// The task queue unless another is set.
    pub const TASK_QUEUE: &str = "a2at";

    /// The service at `address`.
    pub fn at(address: impl Into<String>) -> Self {
        Self {
            address: address.into(),
            namespace: Self::NAMESPACE.into(),
            task_queue: Self::TASK_QUEUE.into(),
            api_key: None,
        }
    }

    /// Connects to it.
    pub async fn connect(self) -> Result<Temporal, Error> {
        let url = self.url()?;
        let tls = (url.scheme() == "https").then(TlsOptions::default);
        let options = ConnectionOptions::new(url)
            .maybe_tls_options(tls)
            .maybe_api_key(self.api_key()?)
            // Most requests are a few hundred bytes, which gzip only slows.
            .grpc_compression(GrpcCompression::None)
            .connect_timeout(Duration::from_secs(10))
            .build();
        match Client::connect(options, ClientOptions::new(self.namespace).build()).await {
            Ok(client) => Ok(Temporal { client, task_queue: self.task_queue }),
            Err(error) => Err(Error::Connect {
                address: self.address,
                // The SDK prints these causes as Rust values.
                source: match error {
                    ClientConnectError::TonicTransportError(cause) => cause.into(),
                    ClientConnectError::SystemInfoCallError(status) => status.message().into(),
                    error => error.into(),
                },
            }),
        }
    }

    /// The SDK would silently leave out a key that no header can hold.
    fn api_key(&self) -> Result<Option<&str>, Error> {
        match self.api_key.as_ref().map(|key| key.expose_secret().trim()) {
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(Error::Setting("Temporal's API key has characters that no key may"))
            }
            key => Ok(key),
        }
    }

    fn url(&self) -> Result<Url, Error> {
        let scheme = if self.address.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{}", self.address)).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.path() == "/"
                && !self.address.contains(['@', '?'])
        });
        let url =
            url.ok_or(Error::Setting("Temporal's address is HOST:PORT or https://HOST:PORT"))?;
        let is_loopback = url.host().is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        });
        if self.api_key.is_some() && url.scheme() == "http" && !is_loopback {
            return Err(Error::Setting("an API key is sent to Temporal only at an https address"));
        }
        Ok(url)
    }
}
