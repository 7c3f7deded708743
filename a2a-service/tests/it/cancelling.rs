//! Cancelling stops the agent and every remote, and nothing else.

use a2a_service::{Event, Service};
use a2a_spec::TaskState;

use crate::parallel::{sub_agents, workflows};
use crate::support::{Served, delegating, parsed, script};

#[tokio::test]
async fn cancelling_stops_the_agent_for_good() {
    let served = Served::with("{}").await;
    let cancel = async {
        served.agent.runs.reaches(1).await;
        served.task_when(|_| true).await;
        served.cancel().await;
        served.agent.gate.push(());
    };
    let query = script([&[Event::new("wait"), Event::answer("late")]]);
    let (reply, ()) = tokio::join!(served.ask(&query), cancel);

    assert_eq!((&reply["success"], &reply["answer"]), (&false.into(), &"".into()));
    assert_eq!(served.tasks().await[0].status.state, TaskState::Canceled);
}

#[tokio::test]
async fn cancelling_reaches_the_remotes_of_every_form() {
    for form in 0..3 {
        let (served, remote) = Served::with_remote("{}").await;
        let (query, count) = match form {
            0 => (delegating("hold"), 1),
            1 => (sub_agents(&remote.url(), &["hold", "hold"]), 2),
            _ => (workflows(&["hold", "hold"]), 2),
        };
        let cancel = async {
            remote.seen.messages.reaches(count).await;
            served.cancel().await;
        };
        tokio::join!(served.say(&query), cancel);
        assert_eq!(remote.seen.cancels.reaches(count).await.len(), count);
        assert_eq!(served.agent.runs.all().len(), 1, "the agent does not run again");
    }
}

#[tokio::test]
async fn cancelling_a_suspended_task_cascades_down_the_chain() {
    let (middle, leaf) = Served::with_remote("{}").await;
    let yaml = format!("remotes: {{middle: '{}/a2a/'}}", middle.url());
    let root = Served::start(Service::builder(parsed(&yaml))).await;
    assert_eq!(root.ask(&delegating("ask")).await["answer"], "Which city?");

    root.cancel().await;
    leaf.seen.cancels.reaches(1).await;
    assert_eq!(middle.tasks().await[0].status.state, TaskState::Canceled);
}

#[tokio::test]
async fn cancelling_an_idle_conversation_changes_nothing() {
    let (served, remote) = Served::with_remote("{}").await;
    served.cancel().await;
    served.say("hi").await;
    served.cancel().await;
    assert_eq!(served.tasks().await[0].status.state, TaskState::Completed);

    served.say(&sub_agents(&remote.url(), &["Oslo"])).await;
    assert_eq!(served.last_result()["sub_agent_results"][0]["status"], "done");
}

#[tokio::test]
async fn a_task_whose_name_was_lost_on_the_way_is_found_and_cancelled() {
    use a2a_spec::{
        A2aApi, A2aError, CallContext, CancelTaskRequest, Delivery, ErrorKind, EventStream,
        GetTaskRequest, ListTasksRequest, ListTasksResponse, SendMessageRequest,
        SendMessageResponse, Task,
    };

    struct LosesReplies(std::sync::Arc<dyn A2aApi>);

    #[a2a_spec::async_trait]
    impl A2aApi for LosesReplies {
        async fn send_message(
            &self,
            call: CallContext,
            request: SendMessageRequest,
        ) -> Result<SendMessageResponse, A2aError> {
            self.0.send_message(call, request).await
        }

        async fn send_streaming_message(
            &self,
            call: CallContext,
            request: SendMessageRequest,
        ) -> Result<EventStream, A2aError> {
            self.send_message(call, request.returning_immediately()).await?;
            Err(A2aError::new(ErrorKind::Connection, "reset").with_delivery(Delivery::Unknown))
        }

        async fn get_task(
            &self,
            call: CallContext,
            request: GetTaskRequest,
        ) -> Result<Task, A2aError> {
            self.0.get_task(call, request).await
        }

        async fn list_tasks(
            &self,
            call: CallContext,
            request: ListTasksRequest,
        ) -> Result<ListTasksResponse, A2aError> {
            self.0.list_tasks(call, request).await
        }

        async fn cancel_task(
            &self,
            call: CallContext,
            request: CancelTaskRequest,
        ) -> Result<Task, A2aError> {
            self.0.cancel_task(call, request).await
        }
    }

    let remote = crate::support::Remote::start().await;
    let builder = a2a_service::Service::builder(crate::support::parsed("{}"))
        .remote("versatile_adapter", std::sync::Arc::new(LosesReplies(remote.client())));
    let served = Served::puppet(builder).await;
    assert_eq!(served.ask(&delegating("hold")).await["success"], false);
    remote.seen.cancels.reaches(1).await;
    assert_eq!(remote.seen.messages.all().len(), 1);
}
