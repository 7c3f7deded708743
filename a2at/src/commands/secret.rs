//! `a2at secret`: keys and `enc:` values.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, ensure};
use credentials::{SecretError, SecretKey};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use crate::exit::{Exit, Failure, Outcome};
use crate::terminal::{say, say_json};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Print a new key, to be kept in A2AT_CRED_KEY
    Keygen,
    /// Encrypt a secret from a prompt or stdin with the key in A2AT_CRED_KEY
    Encrypt,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let (name, result) = match args.action {
        Action::Keygen => ("key", SecretKey::generate()?.to_hex()),
        Action::Encrypt => {
            let key = SecretKey::from_env().and_then(|key| key.ok_or(SecretError::NoKey));
            let key = key.map_err(Failure::bad_input)?;
            let secret = tokio::task::spawn_blocking(read_secret).await?;
            ("value", key.encrypt(secret.map_err(Failure::bad_input)?.expose_secret())?.into())
        }
    };
    if args.json {
        say_json(&json!({ name: result.expose_secret() }))?;
    } else {
        say!("{}", result.expose_secret())?;
    }
    Ok(Exit::Success)
}

fn read_secret() -> anyhow::Result<SecretString> {
    if io::stdin().is_terminal() {
        let prompt = dialoguer::Password::new().with_prompt("Secret");
        return Ok(prompt.with_confirmation("Again", "The two differ.").interact()?.into());
    }
    let text = io::read_to_string(io::stdin().take(MAX_BYTES + 1));
    let text = text.context("cannot read the secret from stdin as UTF-8")?;
    ensure!(text.len() as u64 <= MAX_BYTES, "the secret is longer than {MAX_BYTES} bytes");
    // What `echo` and PowerShell put around a line is no part of it.
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let secret = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
    ensure!(!secret.is_empty(), "stdin holds no secret");
    Ok(secret.into())
}

const MAX_BYTES: u64 = 1 << 20;
