//! A control point made of closures.

use std::fmt;

use async_trait::async_trait;
use futures_util::future::BoxFuture;

use super::{
    CallbackError, ControlPoint, NegotiationReply, NegotiationRequest, RouteDecision, RouteRequest,
    TaskOptions, TaskRequest,
};
use crate::psop::{Step, Subtask};
use crate::{MessageContent, TaskResult};

macro_rules! callbacks {
    ($($name:ident($request:ty) -> $answer:ty;)*) => {
        /// A [`ControlPoint`] made of async closures. Those left out are missing.
        #[derive(Default)]
        #[must_use]
        pub struct Callbacks {
            $($name: Option<Closure<$request, $answer>>,)*
            task_options: Option<OptionsClosure>,
        }

        impl Callbacks {$(
            #[doc = concat!("Sets [`ControlPoint::", stringify!($name), "`].")]
            pub fn $name<F>(mut self, callback: impl Fn($request) -> F + Send + Sync + 'static) -> Self
            where
                F: Future<Output = Result<$answer, CallbackError>> + Send + 'static,
            {
                self.$name = Some(Box::new(move |request| Box::pin(callback(request))));
                self
            }
        )*}

        #[async_trait]
        impl ControlPoint for Callbacks {
            $(async fn $name(&self, request: $request) -> Result<$answer, CallbackError> {
                self.$name.as_ref().ok_or(CallbackError::Missing)?(request).await
            })*

            fn task_options(&self, step: &Step, subtask: &Subtask) -> TaskOptions {
                self.task_options.as_ref().map(|choose| choose(step, subtask)).unwrap_or_default()
            }
        }
    };
}

callbacks! {
    on_task(TaskRequest) -> MessageContent;
    on_self_task(TaskRequest) -> TaskResult;
    on_route(RouteRequest) -> RouteDecision;
    on_negotiation(NegotiationRequest) -> NegotiationReply;
}

impl Callbacks {
    /// A control point without any callback.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`ControlPoint::task_options`].
    pub fn task_options(
        self,
        choose: impl Fn(&Step, &Subtask) -> TaskOptions + Send + Sync + 'static,
    ) -> Self {
        Self { task_options: Some(Box::new(choose)), ..self }
    }
}

impl fmt::Debug for Callbacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Callbacks").finish_non_exhaustive()
    }
}

type Closure<R, A> = Box<dyn Fn(R) -> BoxFuture<'static, Result<A, CallbackError>> + Send + Sync>;
type OptionsClosure = Box<dyn Fn(&Step, &Subtask) -> TaskOptions + Send + Sync>;
