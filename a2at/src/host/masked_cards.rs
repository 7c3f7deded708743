//! Cards as the journal keeps them. The user part or query of an address may be a secret, so it is
//! masked there, and read again from where the card came from.

use a2a_files::Problems;
use a2a_spec::{AgentCard, MASK};
use anyhow::Context;
use serde::Serializer;

use super::{Setup, may_hold_secret};

pub(super) fn serialize<S: Serializer>(cards: &[AgentCard], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(cards.iter().cloned().map(|mut card| {
        for interface in &mut card.supported_interfaces {
            interface.url = masked(&interface.url);
        }
        card
    }))
}

/// The setup's cards with whole addresses. Only what was masked can have changed.
pub(super) async fn restore(setup: &Setup) -> anyhow::Result<Vec<AgentCard>> {
    let mut cards = setup.cards.clone();
    let is_masked = |url: &str| may_hold_secret(url) && url == masked(url);
    if !cards.iter().flat_map(|card| &card.supported_interfaces).any(|it| is_masked(&it.url)) {
        return Ok(cards);
    }
    let mut problems = Problems::new();
    let (given, registered) = setup.sources.read(&setup.connect, &mut problems).await?;
    problems.or(())?;
    for card in &mut cards {
        let namesakes = given.iter().chain(&registered).filter(|it| it.name == card.name);
        let urls = namesakes.flat_map(|it| &it.supported_interfaces).map(|it| &it.url);
        for interface in card.supported_interfaces.iter_mut().filter(|it| is_masked(&it.url)) {
            let whole = urls.clone().find(|url| masked(url) == interface.url);
            interface.url = whole.cloned().with_context(|| {
                format!(
                    "the address {} of {} may hold a secret and was not stored whole, \
                     and the run's --agents and --registry no longer give it",
                    interface.url, card.name
                )
            })?;
        }
    }
    Ok(cards)
}

fn masked(url: &str) -> String {
    let (address, query) = url.split_once('?').map_or((url, None), |(it, _)| (it, Some(MASK)));
    let address = a2a_spec::redact(address);
    query.map_or_else(|| address.to_string(), |query| format!("{address}?{query}"))
}
