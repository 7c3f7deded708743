//! Authorization and notification subscriptions, which happen outside a workflow.
