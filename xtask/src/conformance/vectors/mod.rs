//! The A2A-T vectors.

use std::path::Path;

use super::Report;

pub(super) async fn run(_path: &Path, _report: &mut Report) -> anyhow::Result<()> {
    anyhow::bail!("this corpus has no runner yet")
}
