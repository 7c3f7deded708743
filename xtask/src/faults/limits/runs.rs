//! The limits of runs.

use super::Rig;

pub(super) async fn all(_rig: &Rig) -> anyhow::Result<()> {
    Ok(())
}
