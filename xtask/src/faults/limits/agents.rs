//! The limits of a served agent.

use super::Rig;

pub(super) async fn all(_rig: &Rig) -> anyhow::Result<()> {
    Ok(())
}
