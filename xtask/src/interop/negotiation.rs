//! Negotiation-T with the upstream Python engine and SDK.

use crate::conformance::Report;

pub(super) async fn run(_report: &mut Report) -> anyhow::Result<()> {
    anyhow::bail!("this suite has no runner yet")
}
