//! Encrypted values, exchanged with the upstream Python engine.

use std::path::Path;

use anyhow::ensure;
use credentials::SecretKey;
use secrecy::ExposeSecret;
use xshell::cmd;

use crate::conformance::Report;
use crate::tools;

pub(super) async fn run(report: &mut Report) -> anyhow::Result<()> {
    let (python, key) = (tools::python("upstream")?, SecretKey::generate()?);
    let long = "0123456789".repeat(1000);
    for (name, secret) in
        [("ASCII", "Admin@123"), ("Unicode", "口令:pä ss/✓\n"), ("empty", ""), ("long", &long)]
    {
        let theirs = upstream(&python, &key, "decrypt", &key.encrypt(secret)?);
        report.record(&format!("upstream decrypts ours: {name}"), same(theirs, secret));

        let ours = upstream(&python, &key, "encrypt", secret)
            .and_then(|value| Ok(key.decrypt(&value)?.expose_secret().to_owned()));
        report.record(&format!("we decrypt upstream's: {name}"), same(ours, secret));
    }
    Ok(())
}

fn upstream(python: &Path, key: &SecretKey, action: &str, input: &str) -> anyhow::Result<String> {
    let shell = tools::shell()?;
    let cipher = cmd!(shell, "{python} interop/secrets/cipher.py {action}");
    let output =
        cipher.env(SecretKey::VARIABLE, key.to_hex().expose_secret()).stdin(input).output()?;
    Ok(String::from_utf8(output.stdout)?)
}

fn same(plaintext: anyhow::Result<String>, secret: &str) -> anyhow::Result<()> {
    let plaintext = plaintext?;
    ensure!(plaintext == secret, "it became {plaintext:?}");
    Ok(())
}
