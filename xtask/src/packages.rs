//! Packages the crates, and uses the packages from outside the repository.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use tokio::process::Command;
use xshell::{Shell, TempDir, cmd};

use crate::readme;
use crate::tools::{self, Peer};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Trial {
    /// Type-checks all packages together, with all features, on the dependencies that Clippy has.
    Check,
    /// Lets Cargo build each package by itself, as it does before publishing.
    Verify,
    /// Runs the projects in `xtask/projects/`, which each depend on one of the packages.
    Projects,
    /// Installs the binary from the packages, and starts a project with it.
    Install,
    /// Installs the binary from the last commit by its git URL, and starts a project with it.
    InstallGit,
}

pub(crate) async fn run(trials: &[Trial]) -> anyhow::Result<()> {
    let outside = Outside::new(trials.contains(&Trial::Verify))?;
    for trial in trials {
        match trial {
            // Examples bring in the features of the dev-dependencies, as Clippy's targets do.
            Trial::Check => cmd!(
                outside.shell,
                "cargo check --workspace --all-features --lib --bins --examples"
            )
            .run()?,
            Trial::Verify => {}
            Trial::Projects => outside.run_projects().await?,
            Trial::Install => outside.install(&["--locked", "--path", "packages/a2at"])?,
            Trial::InstallGit => {
                let url = format!("file://{}", tools::root().display());
                outside.install(&["--locked", "--git", &url, "a2at"])?;
            }
        }
    }
    Ok(())
}

/// A folder outside the repository, where Cargo takes our crates from their unpacked packages.
struct Outside {
    shell: Shell,
    folder: TempDir,
}

impl Outside {
    fn new(verify: bool) -> anyhow::Result<Self> {
        let shell = tools::shell()?;
        let metadata = cmd!(shell, "cargo metadata --no-deps --format-version 1").read()?;
        let Workspace { packages, target_directory } = serde_json::from_str(&metadata)?;
        let folder = shell.create_temp_dir()?;

        // Cargo remembers the packages that it verified by the path of the target folder and their
        // version. A new path to the same folder makes it forget those, and keep the dependencies.
        let target = folder.path().join("target");
        shell.create_dir(&target_directory)?;
        std::os::unix::fs::symlink(target_directory, &target)?;
        let no_verify = (!verify).then_some("--no-verify");
        shell.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
        cmd!(shell, "cargo package --workspace --allow-dirty {no_verify...}")
            .env("CARGO_TARGET_DIR", &target)
            .run()?;

        shell.set_var("CARGO_TARGET_DIR", target.canonicalize()?);
        shell.change_dir(folder.path());
        let mut config = String::from("[patch.crates-io]\n");
        for package @ Package { name, version, .. } in &packages {
            let unpacked = shell.create_dir(format!("packages/{name}"))?;
            let archive = target.join(format!("package/{name}-{version}.crate"));
            cmd!(shell, "tar -xzmf {archive} --strip-components 1 -C {unpacked}").quiet().run()?;
            if package.publish.is_none() {
                package.check(&unpacked).with_context(|| format!("{name} is incomplete"))?;
            }
            config += &format!("{name}.path = 'packages/{name}'\n");
        }
        shell.write_file(".cargo/config.toml", config)?;

        // With our profiles and versions, the dependencies that are built already serve.
        let manifest = shell.read_file(tools::root().join("Cargo.toml"))?;
        let profiles = manifest.find("\n[profile").map_or("", |start| &manifest[start..]);
        shell.write_file("Cargo.toml", format!("{WORKSPACE}{profiles}"))?;
        shell.copy_file(tools::root().join("Cargo.lock"), "Cargo.lock")?;
        cmd!(shell, "cargo update --quiet --workspace").run()?;
        println!("The packages are complete.");
        Ok(Self { shell, folder })
    }

    async fn run_projects(&self) -> anyhow::Result<()> {
        let (shell, sources) = (&self.shell, tools::root().join("xtask/projects"));
        let agent = Peer::start(Command::new(tools::a2at()?).args(["mock", "--listen=0"])).await?;
        cmd!(shell, "cp -R {sources} projects").quiet().run()?;
        for project in shell.read_dir("projects")? {
            let _inside = shell.push_dir(&project);
            println!("{}", project.display());
            // The versions that the workspace has built already.
            shell.copy_file(tools::root().join("Cargo.lock"), "Cargo.lock")?;
            cmd!(shell, "cargo run --quiet").env("AGENT_URL", &agent.address).run()?;
        }
        Ok(())
    }

    fn install(&self, source: &[&str]) -> anyhow::Result<()> {
        let root = self.folder.path().join("installed");
        cmd!(self.shell, "cargo install --debug --force --root {root} {source...}").run()?;
        readme::start_a_project(&root.join("bin/a2at"))
    }
}

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    publish: Option<Vec<String>>,
    description: Option<String>,
    documentation: Option<String>,
    license: Option<String>,
    rust_version: Option<String>,
    keywords: Vec<String>,
    categories: Vec<String>,
}

impl Package {
    fn check(&self, unpacked: &Path) -> anyhow::Result<()> {
        let text = |path: PathBuf| std::fs::read_to_string(path).ok();
        for (what, is_there) in [
            ("a description", self.description.is_some()),
            ("a link to its documentation", self.documentation.is_some()),
            ("a license", self.license.is_some()),
            ("a rust-version", self.rust_version.is_some()),
            ("1 to 5 keywords", (1..=5).contains(&self.keywords.len())),
            ("1 to 5 categories", (1..=5).contains(&self.categories.len())),
            ("a README.md", unpacked.join("README.md").is_file()),
            ("our LICENSE", text(unpacked.join("LICENSE")) == text(tools::root().join("LICENSE"))),
        ] {
            ensure!(is_there, "it needs {what}");
        }
        Ok(())
    }
}

const WORKSPACE: &str = "[workspace]\nresolver = '3'\nmembers = ['packages/*']\n";
