//! `a2at init`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, anyhow};

use crate::exit::{Exit, Failure, Outcome};
use crate::terminal::{say, say_json, shell_word};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Where to write the files.
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Prints the files' paths as a JSON list.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Args { folder, json }: Args) -> Outcome {
    let paths = PROJECT.map(|(name, _)| folder.join(name));
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        let error = anyhow!("{} already exists; nothing was written", taken.display());
        return Err(Failure::bad_input(error));
    }
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}", folder.display()))?;
    for (path, (_, text)) in paths.iter().zip(PROJECT) {
        File::create_new(path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if json {
        say_json(&paths)?;
    } else {
        let [workflow, agents, policy] = paths.map(|path| shell_word(&path.to_string_lossy()));
        say!("Wrote the cross-city example. Run it with:\n")?;
        say!("  a2at run {workflow} --mock {agents} --policy {policy}")?;
    }
    Ok(Exit::Success)
}

/// A package holds only its own folder, so these are copies of `examples/cross-city`. A test
/// keeps them equal.
const PROJECT: [(&str, &str); 3] = [
    ("workflow.yaml", include_str!("../../project/workflow.yaml")),
    ("agents.yaml", include_str!("../../project/agents.yaml")),
    ("policy.yaml", include_str!("../../project/policy.yaml")),
];
