//! Builds the benchmark's workspace and the binary, and hands over to its driver.

use xshell::cmd;

use crate::tools;

pub(crate) fn run(arguments: &[String]) -> anyhow::Result<()> {
    let shell = tools::shell()?;
    let python = tools::python("upstream")?;
    let target = tools::root().join("bench/target");
    let build = || cmd!(shell, "cargo build --release --target-dir {target}");
    build().args(["--manifest-path", "bench/Cargo.toml"]).run()?;
    build().args(["-p", "a2at"]).run()?;
    let (driver, a2at) = (target.join("release/bench-driver"), target.join("release/a2at"));
    Ok(cmd!(shell, "{driver} --python {python} --a2at {a2at} {arguments...}").quiet().run()?)
}
