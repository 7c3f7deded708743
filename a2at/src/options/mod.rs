//! Groups of options that several commands share.

pub(crate) mod connect;
pub(crate) mod host;
pub(crate) mod listen;
pub(crate) mod state;
mod tls;

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PathBufValueParser, TypedValueParser};
use secrecy::SecretString;

/// The value of an environment variable, decrypted if it is an `enc:` one.
fn secret(variable: &str) -> anyhow::Result<Option<SecretString>> {
    let Some(value) = std::env::var_os(variable).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let text = value.to_str().with_context(|| format!("{variable} is not UTF-8"))?;
    Ok(Some(credentials::reveal(text, None).with_context(|| variable.to_owned())?))
}

/// A stored run may be resumed from another folder.
fn absolute_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(std::path::absolute)
}
