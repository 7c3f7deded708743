//! The limits of logins and centers.

use super::Rig;

pub(super) async fn all(_rig: &Rig) -> anyhow::Result<()> {
    Ok(())
}
