//! The limits of the task stores.

use super::Rig;

pub(super) async fn all(_rig: &Rig) -> anyhow::Result<()> {
    Ok(())
}
