//! Cancels the remote work that a turn gives up.
//!
//! Until a cancel has had its answer the record keeps it as a stray, and the turn does not end. So
//! after a crash at any moment, the stored task says what is left to cancel.

use futures_util::future::join_all;

use crate::handler::BoxError;
use crate::record::{Sent, Stray};
use crate::turn::Turn;

impl Turn {
    /// Stores that a message is about to go out, if another process could then make use of that.
    pub(crate) async fn announce(&self, sent: &Sent) -> Result<(), BoxError> {
        if !self.shared.store.is_durable() {
            return Ok(());
        }
        self.state().record.strays.push(Stray::Message(sent.clone()));
        self.save_record().await
    }

    /// Undoes [`announce`](Self::announce), since it is known what became of the message.
    pub(crate) fn retract(&self, sent: &Sent) {
        self.state().record.strays.retain(|it| !matches!(it, Stray::Message(it) if it == sent));
    }

    /// Starts to cancel the remote tasks that have not ended, and tells whether there are any.
    pub(crate) fn abandon_unfinished(&self) -> bool {
        let unfinished = self.state().record.take_unfinished();
        let is_any = !unfinished.is_empty();
        unfinished.into_iter().for_each(|stray| self.abandon(stray));
        is_any
    }

    /// Starts to cancel the strays of the process that had the task before.
    pub(crate) fn abandon_inherited(&self) {
        let strays = std::mem::take(&mut self.state().record.strays);
        strays.into_iter().for_each(|stray| self.abandon(stray));
    }

    pub(crate) fn abandon(&self, stray: Stray) {
        self.abandon_as(stray.clone(), async { stray });
    }

    /// Starts to cancel `stray`, or what more is known of it once `resolved` is ready.
    pub(crate) fn abandon_as(
        &self,
        stray: Stray,
        resolved: impl Future<Output = Stray> + Send + 'static,
    ) {
        // Without a runtime the process is ending, and the stored task is all that counts.
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let (shared, trace) = (self.shared.clone(), self.trace().clone());
        let cancel = async move { shared.remotes.cancel(resolved.await, Some(trace)).await };
        let cancel = self.shared.cancels.spawn_on(cancel, &runtime);
        let mut state = self.state();
        state.cancels.push(cancel);
        if self.shared.store.is_durable() {
            state.record.strays.push(stray);
        }
    }

    /// Waits for the cancels under way. No delegation may be running.
    pub(crate) async fn cancels_done(&self) {
        let cancels = std::mem::take(&mut self.state().cancels);
        join_all(cancels).await;
        self.state().record.strays.clear();
    }
}
