//! A workflow against agents built on the official Python SDK.

use crate::conformance::Report;

pub(super) async fn run(_report: &mut Report) -> anyhow::Result<()> {
    anyhow::bail!("this suite has no runner yet")
}
