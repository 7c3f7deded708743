//! The official Python SDK as client and server, in 1.0 and 0.3.

use crate::conformance::Report;

pub(super) async fn run(_report: &mut Report) -> anyhow::Result<()> {
    anyhow::bail!("this suite has no runner yet")
}
