//! Drives the web console in headless Chromium.

use std::path::PathBuf;

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::tools;

pub(crate) fn run() -> anyhow::Result<()> {
    let (chromium, a2at) = (chromium()?, tools::a2at()?);
    let shell = console_package()?;
    Ok(cmd!(shell, "npm test").env("CHROMIUM", chromium).env("A2AT", a2at).run()?)
}

/// A shell in the console's npm package, with the tools of its lockfile installed.
pub(crate) fn console_package() -> anyhow::Result<Shell> {
    let shell = tools::shell()?;
    shell.change_dir("a2at/console");
    cmd!(shell, "npm ci --ignore-scripts --no-audit --no-fund").run()?;
    Ok(shell)
}

fn chromium() -> anyhow::Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = || {
        std::env::split_paths(&path).map(|folder| folder.join("chromium")).find(|it| it.is_file())
    };
    let named = std::env::var_os("CHROMIUM").map(PathBuf::from);
    named.or_else(on_path).context("this suite needs `chromium` on the PATH, or named by CHROMIUM")
}
