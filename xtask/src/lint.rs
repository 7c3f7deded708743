//! Lints and type-checks the code that is not Rust.

use xshell::cmd;

use crate::{browser, tools};

pub(crate) fn run() -> anyhow::Result<()> {
    let console = browser::console_package()?;
    cmd!(console, "npm run lint").run()?;

    let shell = tools::shell()?;
    let linters = tools::python("lint")?;
    cmd!(shell, "{linters} -m ruff check --no-cache").run()?;
    cmd!(shell, "{linters} -m ruff format --no-cache --check").run()?;

    let mut unchecked =
        Vec::from_iter(cmd!(shell, "git ls-files *.py").read()?.lines().map(String::from));
    for (environment, belongs) in ENVIRONMENTS {
        let python = tools::python(environment)?;
        let files = Vec::from_iter(unchecked.extract_if(.., |file| belongs(file)));
        let options =
            ["--strict", "--cache-dir", &format!("target/mypy/{environment}")].map(String::from);
        cmd!(shell, "{linters} -m mypy {options...} --python-executable {python} {files...}")
            .run()?;
    }
    Ok(())
}

/// A file is checked against the packages of the first environment that claims it.
const ENVIRONMENTS: [(&str, Claims); 3] = [
    ("sdk-v03", |file| file.ends_with("_v03.py")),
    ("sdk", |file| file.starts_with("interop/sdk/")),
    ("upstream", |_| true),
];

type Claims = fn(&str) -> bool;
