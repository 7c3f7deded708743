//! Holds every dependency to the licences in `deny.toml`.

use xshell::cmd;

use crate::tools;

pub(crate) fn run() -> anyhow::Result<()> {
    let shell = tools::shell()?;
    Ok(cmd!(shell, "cargo deny --workspace check licenses").run()?)
}
