//! Decisions by a language model.
//!
//! The instructions hold only our words and the policy's. All that agents and callers wrote is in
//! a separate JSON message. Whatever is not a clear decision goes to a person.

use a2a_spec::{Json, redact};
use a2a_t_core::llm::{LlmSettings, Model, Request};
use a2a_transport::net::{HttpClient, TlsPolicy};
use indexmap::IndexMap;
use negotiation_t::Answer;
use serde::Deserialize;
use serde_json::json;
use workflow_engine::{
    CallbackError, NegotiationReply, NegotiationRequest, RouteDecision, RouteRequest,
};

use super::proposals::acceptance;
use super::variables::Facts;
use crate::default_control::{proposal_question, route_question};

/// The model is no agent, so of `agents` it gets only their CA, revocation lists and plain hosts.
pub(super) fn configured(
    settings: &LlmSettings,
    agents: &HttpClient,
) -> Result<Model, a2a_t_core::Error> {
    let tls = if settings.ssl_verify { agents.tls().shared_trust() } else { TlsPolicy::insecure() };
    let http = HttpClient::builder().tls(tls).plain_hosts(agents.plain_hosts().clone()).build();
    Model::from_settings(settings, move |request, limit, deadline| {
        let http = http.clone();
        async move { http.fetch(request, limit, Some(deadline)).await }
    })
}

pub(super) async fn route(
    model: &Model,
    guidance: &str,
    request: &RouteRequest,
) -> Result<RouteDecision, CallbackError> {
    const TASK: &str = "A step of a network operations workflow has finished. Judge whether \
        `condition` holds, going only by the results of its `tasks` and of the `upstream` steps. \
        Answer `yes` if they show that it holds, `no` if they show that it does not, and `unsure` \
        otherwise. Give the reason in one sentence, in the condition's language.";

    let evidence = ["condition", "intent", "step", "tasks", "upstream"];
    let judgement = judge(model, TASK, guidance, Facts::Route(request), &evidence).await;
    match judgement {
        Ok(Judgement { decision: Decision::Yes, reason, .. }) => {
            Ok(RouteDecision::allow(credit(&reason)))
        }
        Ok(Judgement { decision: Decision::No, reason, .. }) => {
            Ok(RouteDecision::deny(credit(&reason)))
        }
        Ok(Judgement { reason: why, .. }) | Err(why) => {
            Err(hand_over(route_question(request), &why))
        }
    }
}

pub(super) async fn proposal(
    model: &Model,
    guidance: &str,
    request: &NegotiationRequest,
) -> Result<NegotiationReply, CallbackError> {
    const TASK: &str = "An agent was given a task of a network operations workflow and has made a \
        `proposal` about it. Answer `yes` to accept it if it serves the `instruction` and `intent`, \
        `no` to reject it, and `unsure` if you cannot tell. When accepting, answer its `fields` by name in \
        `values`, taken only from `intent`, `input` and `upstream`; if that is not there, answer \
        `unsure`. Give the reason in one sentence, in the proposal's language.";

    let form = request.proposal.form();
    let evidence = ["proposal", "instruction", "input", "intent", "upstream"];
    let answer = judge(model, TASK, guidance, Facts::Proposal(request), &evidence).await;
    let answer = answer.and_then(|Judgement { decision, reason, values }| match decision {
        Decision::Yes => acceptance(&form, values, None).ok_or("it left items unanswered".into()),
        Decision::No => Ok(Answer::Reject { reason }),
        Decision::Unsure => Err(reason),
    });
    let reply =
        answer.and_then(|it| request.proposal.reply(&it).map_err(|error| error.to_string()));
    reply.map(Into::into).map_err(|why| hand_over(proposal_question(request), &why))
}

async fn judge(
    model: &Model,
    task: &str,
    guidance: &str,
    facts: Facts<'_>,
    evidence: &[&str],
) -> Result<Judgement, String> {
    let read = |&name: &&str| {
        let value = facts.get(name).map_err(|error| error.to_string())?;
        Ok((name.to_owned(), value))
    };
    let input = evidence.iter().map(read).collect::<Result<IndexMap<_, _>, String>>()?;
    let input = Json::encode(&input).map_err(|error| error.to_string())?;
    // The schema travels with the instructions, so it must not name the agent's fields.
    let schema = json!({
        "type": "object",
        "properties": {
            "decision": { "enum": ["yes", "no", "unsure"] },
            "reason": { "type": "string", "minLength": 1 },
            "values": { "type": "object", "additionalProperties": { "type": "string" } },
        },
        "required": ["decision", "reason"],
    });
    let schema = Json::encode(&schema).map_err(|error| error.to_string())?;
    let request = Request::new(format!("{task}\n{guidance}"), &input, schema);
    model.ask(&request).await.map_err(|error| redact(&error.to_string()).into())
}

#[derive(Deserialize)]
struct Judgement {
    decision: Decision,
    reason: String,
    #[serde(default)]
    values: IndexMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Yes,
    No,
    Unsure,
}

fn credit(reason: &str) -> String {
    format!("the model: {reason}")
}

fn hand_over(question: String, why: &str) -> CallbackError {
    CallbackError::ask(format!("{question} (The model did not decide: {why})"))
}
