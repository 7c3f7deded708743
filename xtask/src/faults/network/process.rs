//! Work that can be killed.

use tokio::runtime::{self, Runtime};

/// Stands for a process: when it crashes, none of its work takes another step.
pub(super) struct Process {
    handle: runtime::Handle,
    runtime: Option<Runtime>,
}

impl Process {
    pub(super) fn start() -> std::io::Result<Self> {
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    pub(super) fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        self.handle.spawn(work)
    }

    pub(super) fn crash(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.crash();
    }
}
