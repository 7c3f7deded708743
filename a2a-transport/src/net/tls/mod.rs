//! TLS on rustls, for clients and servers.

mod dek_info;
mod files;
#[cfg(feature = "http-client")]
mod policy;
mod revocation;
mod server;
#[cfg(feature = "http-client")]
mod verifier;
mod version1;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

pub use files::Identity;
use pkcs8::der::{AnyRef, Reader, SliceReader};
#[cfg(feature = "http-client")]
pub use policy::TlsPolicy;
use rustls::crypto::CryptoProvider;
pub use server::{ClientCertificate, ServerTls};

/// A TLS setting that cannot be honoured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TlsError {
    /// A file is missing or does not hold what it should.
    #[error("cannot use {} as {role}: {reason}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What it was given as, such as "a private key".
        role: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// Revocation was asked of a policy that does not verify chains.
    #[error("a revocation list cannot be honoured while certificate verification is off")]
    RevocationWithoutVerification,
    /// The system has no roots to verify servers against.
    #[error("this system has no trusted root certificates; install them or name a CA file")]
    NoSystemRoots,
    /// rustls refused the settings.
    #[error(transparent)]
    Settings(#[from] rustls::Error),
}

/// Ours alone, so that an application's process-wide choice neither matters nor is made for it.
fn provider() -> Arc<CryptoProvider> {
    static PROVIDER: LazyLock<Arc<CryptoProvider>> =
        LazyLock::new(|| Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    Arc::clone(&PROVIDER)
}

/// The DER values that follow one another in `bytes`.
fn elements(bytes: &[u8]) -> impl Iterator<Item = AnyRef<'_>> {
    let mut reader = SliceReader::new(bytes).ok();
    std::iter::from_fn(move || reader.as_mut()?.decode().ok())
}
