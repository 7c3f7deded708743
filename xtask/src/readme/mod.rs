//! Does what the README and the examples tell a newcomer to do.

mod examples;
mod markdown;

use std::path::Path;

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::tools;

pub(crate) async fn run() -> anyhow::Result<()> {
    let (shell, a2at) = (tools::shell()?, tools::a2at()?);
    let commands = commands("README.md")?;
    ensure!(commands == self::commands("README.zh-CN.md")?, "the READMEs' commands differ");

    let state = shell.create_temp_dir()?;
    let in_checkout = commands.iter().filter(|it| it.starts_with("cargo ") && *it != "cargo test");
    for command in in_checkout {
        cmd!(shell, "sh -c {command}").env("A2AT_STATE", state.path()).run()?;
    }
    start_a_project(&a2at)?;
    examples::run(&a2at).await?;
    markdown::check_links()
}

/// Runs the README's commands for an empty folder, with this binary as `a2at`.
pub(crate) fn start_a_project(a2at: &Path) -> anyhow::Result<()> {
    let shell = Shell::new()?;
    let folder = shell.create_temp_dir()?;
    shell.change_dir(folder.path());
    let bin = a2at.parent().context("the binary has no folder")?;
    shell.set_var("PATH", format!("{}:{}", bin.display(), shell.var("PATH")?));

    let mut output = String::new();
    for command in commands("README.md")?.iter().filter(|it| !it.starts_with("cargo ")) {
        println!("$ {command}");
        output += &cmd!(shell, "sh -c {command}").read()?;
    }
    ensure!(output.contains("The line is up"), "the project repaired no line:\n{output}");
    Ok(())
}

fn commands(page: &str) -> anyhow::Result<Vec<String>> {
    let blocks = markdown::shell_blocks(&tools::root().join(page))?;
    ensure!(!blocks.is_empty(), "{page} has no commands");
    Ok(blocks.iter().flat_map(|block| block.lines()).map(String::from).collect())
}
