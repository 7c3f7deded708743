//! The tests that `cargo test` ignores because they need another program.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use crate::tools;

/// Runs the ignored tests in modules named `module`, in the packages that `selection` names.
pub(crate) fn run(module: &str, needs: &str, selection: &[&str]) -> anyhow::Result<()> {
    require(needs)?;
    let mut cargo = Command::new("cargo")
        .current_dir(tools::root())
        .args(["test", "--tests"])
        .args(selection)
        .args(["--", "--ignored", &format!("{module}::")])
        .stdout(Stdio::piped())
        .spawn()?;
    let mut tests = 0;
    for line in BufReader::new(cargo.stdout.take().context("no stdout")?).lines() {
        let line = line?;
        tests += usize::from(line.contains(&format!("{module}::")));
        // Most test binaries hold nothing of this suite.
        if !line.is_empty() && line != "running 0 tests" && !line.contains("ok. 0 passed") {
            println!("{line}");
        }
    }
    ensure!(cargo.wait()?.success(), "the {module} suite failed");
    ensure!(tests > 0, "no test is in a module named {module}");
    Ok(())
}

/// Fails unless `program` can be run.
pub(crate) fn require(program: &str) -> anyhow::Result<()> {
    let found = Command::new(program).arg("--version").stdout(Stdio::null()).status();
    found.map(drop).with_context(|| format!("this suite needs `{program}` on the PATH"))
}
