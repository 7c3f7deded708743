//! The TLS options of each kind of peer that is called.

use std::path::{Path, PathBuf};

use a2a_transport::net::{Identity, TlsPolicy};
use serde::{Deserialize, Serialize};

use super::{absolute_path, secret};

/// Each kind of peer is a separate identity, with the same TLS options.
macro_rules! tls_options {
    ($name:ident, $prefix:literal, $password:literal, $ca:literal, $insecure:literal) => {
        #[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
        #[serde(default)]
        pub(super) struct $name {
            #[arg(help = $ca)]
            #[arg(id = concat!($prefix, "ca"), long = concat!($prefix, "ca"))]
            #[arg(value_name = "FILE", value_parser = absolute_path())]
            ca: Option<PathBuf>,
            /// The client certificate to present, with its chain
            #[arg(id = concat!($prefix, "cert"), long = concat!($prefix, "cert"))]
            #[arg(value_name = "FILE", value_parser = absolute_path())]
            #[arg(requires = concat!($prefix, "key"))]
            cert: Option<PathBuf>,
            #[arg(help = concat!("Its key; the password of an encrypted one is read from ", $password))]
            #[arg(id = concat!($prefix, "key"), long = concat!($prefix, "key"))]
            #[arg(value_name = "FILE", value_parser = absolute_path())]
            #[arg(requires = concat!($prefix, "cert"))]
            key: Option<PathBuf>,
            /// Refuse the certificates in these revocation lists
            #[arg(id = concat!($prefix, "crl"), long = concat!($prefix, "crl"))]
            #[arg(value_name = "FILE", value_parser = absolute_path())]
            crl: Option<PathBuf>,
            #[arg(help = $insecure, conflicts_with_all = [concat!($prefix, "ca"), concat!($prefix, "crl")])]
            #[arg(id = concat!($prefix, "insecure-tls"), long = concat!($prefix, "insecure-tls"))]
            insecure: bool,
        }

        impl $name {
            /// With no CA of its own, it trusts the one that `agents` have.
            pub(super) fn policy(
                &self,
                insecure: fn() -> TlsPolicy,
                agents: Option<&AgentTls>,
            ) -> anyhow::Result<TlsPolicy> {
                let mut tls = match &self.ca {
                    Some(ca) => TlsPolicy::trusted_ca(ca)?,
                    None if self.insecure => insecure(),
                    None => agents.map(AgentTls::shared_trust).transpose()?.unwrap_or_default(),
                };
                if let (Some(cert), Some(key)) = (&self.cert, &self.key) {
                    tls = tls.with_identity(identity(cert, key, $password)?);
                }
                if let Some(crl) = &self.crl {
                    tls = tls.with_crls(crl)?;
                }
                Ok(tls)
            }
        }
    };
}

tls_options!(
    AgentTls,
    "",
    "A2AT_KEY_PASSWORD",
    "Trust these certificates instead of the system's; other peers trust both",
    "INSECURE: accept certificates from any issuer"
);
tls_options!(
    RegistryTls,
    "registry-",
    "REGISTRY_KEY_PASSWORD",
    "Trust only these certificates",
    "INSECURE: accept any certificate"
);
tls_options!(
    CenterTls,
    "center-",
    "ORCH_KEY_PASSWORD",
    "Trust only these certificates",
    "INSECURE: accept any certificate"
);
tls_options!(
    CallbacksTls,
    "callbacks-",
    "A2AT_CALLBACKS_KEY_PASSWORD",
    "Trust only these certificates",
    "INSECURE: accept any certificate"
);

impl AgentTls {
    pub(super) fn shared_trust(&self) -> anyhow::Result<TlsPolicy> {
        // The insecure mode is not shared, and would only warn once more.
        Ok(self.policy(TlsPolicy::strict, None)?.shared_trust())
    }
}

pub(super) fn identity(cert: &Path, key: &Path, password: &str) -> anyhow::Result<Identity> {
    Ok(Identity::from_files(cert, key, secret(password)?.as_ref())?)
}
