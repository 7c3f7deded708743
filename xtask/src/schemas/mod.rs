//! Writes `schemas/` from the Rust types.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use a2a_service::config::{ChannelsConfig, RouteConfig};
use anyhow::ensure;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use workflow_host::console;

use crate::tools;

pub(crate) fn run(check: bool) -> anyhow::Result<()> {
    let shell = tools::shell()?;
    shell.change_dir(shell.create_dir("schemas")?);
    let mut stale = Vec::new();
    let wanted = all();
    for path in shell.read_dir(".")? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.strip_suffix(".json").is_some_and(|name| !wanted.contains_key(name)) {
            stale.push(name);
            if !check {
                shell.remove_path(path)?;
            }
        }
    }
    for (name, schema) in &wanted {
        let (name, text) = (format!("{name}.json"), serde_json::to_string_pretty(schema)? + "\n");
        if shell.read_file(&name).ok().as_ref() != Some(&text) {
            if !check {
                shell.write_file(&name, text)?;
            }
            stale.push(name);
        }
    }
    ensure!(!check || stale.is_empty(), "run `cargo xtask schemas`; these are stale: {stale:?}");
    println!("{} schemas, {} changed", wanted.len(), stale.len());
    Ok(())
}

fn all() -> BTreeMap<&'static str, schemars::Schema> {
    use a2a_spec::*;

    BTreeMap::from([
        ("a2a-agent-card", written::<AgentCard>()),
        ("a2a-cancel-task-request", written::<CancelTaskRequest>()),
        ("a2a-delete-push-config-request", written::<DeleteTaskPushNotificationConfigRequest>()),
        ("a2a-get-extended-card-request", written::<GetExtendedAgentCardRequest>()),
        ("a2a-get-push-config-request", written::<GetTaskPushNotificationConfigRequest>()),
        ("a2a-get-task-request", written::<GetTaskRequest>()),
        ("a2a-list-push-configs-request", written::<ListTaskPushNotificationConfigsRequest>()),
        ("a2a-list-push-configs-response", written::<ListTaskPushNotificationConfigsResponse>()),
        ("a2a-list-tasks-request", written::<ListTasksRequest>()),
        ("a2a-list-tasks-response", written::<ListTasksResponse>()),
        ("a2a-message", written::<Message>()),
        ("a2a-push-config", written::<TaskPushNotificationConfig>()),
        ("a2a-send-message-request", written::<SendMessageRequest>()),
        ("a2a-send-message-response", written::<SendMessageResponse>()),
        ("a2a-stream-response", written::<StreamResponse>()),
        ("a2a-subscribe-request", written::<SubscribeToTaskRequest>()),
        ("a2a-task", written::<Task>()),
        ("callback-reply", read::<workflow_host::CallbackReply>()),
        ("callback-request", written::<workflow_host::CallbackCall>()),
        ("channels", read::<ChannelsConfig>()),
        ("console-agent", written::<console::AgentReport>()),
        ("console-decision", read::<console::Decision>()),
        ("console-error", written::<console::ApiError>()),
        ("console-info", written::<console::Info>()),
        ("console-inquiry", written::<console::Inquiry>()),
        ("console-layout", written::<console::Layout>()),
        ("console-progress", written::<console::Progress>()),
        ("console-start", read::<console::StartRun>()),
        ("credentials", read::<credentials::CredentialsFile>()),
        ("event", written::<workflow_engine::Event>()),
        ("local-agent-event", read::<a2a_service::Event>()),
        ("local-agent-request", written::<a2a_service::Invocation>()),
        ("mock", read::<a2a_mock::Script>()),
        ("policy", read::<workflow_host::PolicyFile>()),
        ("problem", written::<a2a_files::Problem>()),
        ("routes", read::<RouteConfig>()),
        ("run", written::<workflow_engine::journal::RunView>()),
        ("run-summary", written::<workflow_engine::journal::RunSummary>()),
        ("service", read::<a2a_service::ServiceConfig>()),
        ("workflow", read::<workflow_engine::psop::Workflow>()),
    ])
}

/// What we accept, where a member with a default may be left out.
fn read<T: JsonSchema>() -> schemars::Schema {
    SchemaSettings::draft2020_12().for_deserialize().into_generator().into_root_schema_for::<T>()
}

/// What we send, where every member that is always there is required.
fn written<T: JsonSchema>() -> schemars::Schema {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>()
}
