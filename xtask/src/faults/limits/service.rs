//! The limits of the service.

use super::Rig;

pub(super) async fn all(_rig: &Rig) -> anyhow::Result<()> {
    Ok(())
}
