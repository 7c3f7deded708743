//! Builds the benchmark's workspace, and hands over to its driver or to its survey.

use xshell::cmd;

use crate::tools;

pub(crate) fn run(arguments: &[String]) -> anyhow::Result<()> {
    let shell = tools::shell()?;
    let target = tools::root().join("bench/target");
    let build = || cmd!(shell, "cargo build --release --target-dir {target}");
    let built = |name| target.join("release").join(name);
    build().args(["--manifest-path", "bench/Cargo.toml"]).run()?;
    let command = match arguments {
        [first, rest @ ..] if first == "survey" => {
            build().args(["-p", "a2at"]).run()?;
            shell.cmd(built("bench-survey")).arg("--a2at").arg(built("a2at")).args(rest)
        }
        _ => {
            let python = tools::python("upstream")?;
            shell.cmd(built("bench-driver")).arg("--python").arg(python).args(arguments)
        }
    };
    Ok(command.quiet().run()?)
}
