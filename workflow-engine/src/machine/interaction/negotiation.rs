//! Puts proposals to the host and sends its replies. The rules are [`negotiation_t::Host`]'s.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{Task, Text};
use negotiation_t::{Host, HostError, Mode, Observed};

use super::{Interaction, Next, Phase, Scope};
use crate::{
    EventKind, Exchange, Failure, MessageContent, NegotiationReply, NegotiationRequest,
    ReceivedMessage, TaskRequest,
};

impl Interaction {
    /// Decides on a task in `INPUT_REQUIRED`.
    pub(super) fn consider_task(&mut self, subscribe: bool, scope: &mut Scope<'_>) -> Next {
        let received = self.response.task_view();
        match self.host.observe(Mode::TaskBound, received.metadata_levels()) {
            Ok(Observed::Ask(_)) => self.decide(received, scope),
            Ok(Observed::AlreadyAnswered | Observed::Nothing) => self.wait(subscribe),
            // Some servers drop the proposal on taking the reply, and change the state later.
            Err(HostError::UnsupportedInputRequired)
                if received.message.is_none() && !self.exchanges.is_empty() =>
            {
                self.wait(subscribe)
            }
            Err(error) => self.fail(error.into(), false, scope),
        }
    }

    /// Decides on a response of bare messages: a result, unless one of them proposes.
    pub(super) fn consider_messages(&mut self, scope: &mut Scope<'_>) -> Next {
        let proposed = self.response.received().find_map(|received| {
            match self.host.observe(Mode::TaskFree, received.metadata_levels()) {
                Ok(Observed::Nothing) => None,
                observed => Some(observed.map(|_| received)),
            }
        });
        match proposed {
            None => self.deliver(scope),
            Some(Ok(received)) if self.task_id.is_none() => self.decide(received, scope),
            Some(Ok(_)) => {
                let fault = "it came as a bare message although a task exists".to_owned();
                self.fail(HostError::InvalidPropose(fault).into(), false, scope)
            }
            Some(Err(error)) => self.fail(error.into(), false, scope),
        }
    }

    pub(super) fn holds_new_proposal(&self, task: &Task) -> bool {
        matches!(
            self.host.clone().observe_task(task),
            Ok(Observed::Ask(_)) | Err(HostError::BudgetExhausted { .. })
        )
    }

    fn decide(&mut self, received: ReceivedMessage, scope: &mut Scope<'_>) -> Next {
        self.phase = Phase::Deciding { received };
        let task = scope.setting.task_request(scope.step, scope.job);
        if let Some(request) = self.negotiation_request(task, scope.budget.left(scope.now)) {
            let (request, exchange) = (Arc::new(request), self.host.exchanges());
            scope.emit(|task| EventKind::NegotiationRequest { task, request, exchange });
        }
        Next::Work
    }

    pub(super) fn negotiation_request(
        &self,
        task: TaskRequest,
        remaining_wait: Duration,
    ) -> Option<NegotiationRequest> {
        let Phase::Deciding { received } = &self.phase else { return None };
        let proposal = self.host.open_proposal()?.clone();
        let earlier = self.exchanges.iter().filter(|(id, _)| *id == proposal.context().id);
        Some(NegotiationRequest {
            task,
            original_submission: self.first.clone(),
            received: received.clone(),
            previous_exchanges: earlier.map(|(_, exchange)| exchange.clone()).collect(),
            proposal,
            remaining_wait,
        })
    }

    pub(super) fn reply(&mut self, reply: NegotiationReply, scope: &mut Scope<'_>) -> Next {
        let negotiation = self.host.open_proposal().map(|open| open.context().id.clone());
        let checked = match reply {
            NegotiationReply::Send(content) => accept(&mut self.host, &content).map(|()| content),
            NegotiationReply::Stop { code, reason } => Err(Failure::new(code, reason)),
        };
        let reply = match checked {
            Ok(reply) => reply,
            Err(failure) => return self.fail(failure, false, scope),
        };
        let Phase::Deciding { received } = self.leave() else { return Next::Same };
        scope.emit(|task| EventKind::NegotiationResolved {
            task,
            reply: NegotiationReply::Send(reply.clone()),
            exchange: self.host.exchanges(),
        });
        self.exchanges.push((negotiation.unwrap_or_default(), Exchange { received, reply }));
        self.message_id = scope.new_message_id();
        self.enter(Phase::Clearing { delay: Duration::ZERO })
    }

    pub(super) fn check_reply(&self, reply: &NegotiationReply) -> Result<(), Text> {
        match reply {
            NegotiationReply::Send(content) => {
                accept(&mut self.host.clone(), content).map_err(|failure| failure.message)
            }
            NegotiationReply::Stop { .. } => Ok(()),
        }
    }
}

fn accept(host: &mut Host, content: &MessageContent) -> Result<(), Failure> {
    content.check()?;
    host.reply(&content.extensions, &content.metadata)?;
    Ok(())
}
