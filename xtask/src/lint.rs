//! Lints and type-checks the code that is not Rust.

use std::path::Path;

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
        // Scripts in different folders may share a name, which one run of mypy refuses.
        for scripts in files.chunk_by(|a, b| Path::new(a).parent() == Path::new(b).parent()) {
            let cache = format!("target/mypy/{environment}");
            let mypy = cmd!(shell, "{linters} -m mypy --strict --cache-dir {cache}");
            mypy.arg("--python-executable").arg(&python).args(scripts).run()?;
        }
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
