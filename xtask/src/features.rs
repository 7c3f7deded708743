//! Builds each feature alone, which catches the one that compiles only beside a neighbour.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::Deserialize;
use xshell::{Shell, cmd};

use crate::tools;

pub(crate) fn run() -> anyhow::Result<()> {
    let shell = tools::shell()?;
    let metadata = cmd!(shell, "cargo metadata --no-deps --format-version 1").quiet().read()?;
    for Package { name, features } in serde_json::from_str::<Workspace>(&metadata)?.packages {
        if features.is_empty() {
            continue;
        }
        // The Temporal suite builds that feature.
        let alone = features.keys().filter(|feature| {
            !["default", "temporal"].contains(&feature.as_str()) && !feature.starts_with("__")
        });
        for feature in alone.map(String::as_str).chain([""]) {
            check(&shell, &name, feature)?;
        }
    }
    for side in ["client", "server"] {
        for binding in ["jsonrpc", "rest", "grpc"] {
            check(&shell, "a2a-transport", &format!("{side},{binding}"))?;
        }
    }
    jsonrpc_client_is_lean(&shell)
}

fn check(shell: &Shell, package: &str, features: &str) -> anyhow::Result<()> {
    let selection = ["-p", package, "--no-default-features", "--features", features];
    Ok(cmd!(shell, "cargo clippy --quiet --no-deps {selection...} -- -D warnings").run()?)
}

fn jsonrpc_client_is_lean(shell: &Shell) -> anyhow::Result<()> {
    let selection = "-p a2a-transport --no-default-features --features client,jsonrpc".split(' ');
    let format = "{p} {f}";
    let tree =
        cmd!(shell, "cargo tree {selection...} -e normal --prefix none -f {format}").read()?;
    for line in tree.lines() {
        let name = line.split(' ').next().unwrap_or_default();
        let unwanted = ["tonic", "prost", "rusqlite", "redis", "axum", "a2a-server"]
            .contains(&name)
            || (name.starts_with("hyper") && line.contains("server"));
        ensure!(!unwanted, "a JSON-RPC client pulls in {line}");
    }
    Ok(())
}

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    features: BTreeMap<String, Vec<String>>,
}
