//! Credentials for calling A2A agents and centers, and authenticators for serving them.
//!
//! ```
//! use a2a_spec::Connector;
//! use a2a_transport::net::HttpClient;
//! use credentials::{AuthenticatingConnector, Credentials, CredentialsError};
//!
//! /// Wraps any connector, so that every binding logs in as the agent's card asks.
//! fn with_logins(plain: impl Connector) -> Result<impl Connector, CredentialsError> {
//!     let credentials = Credentials::load("credentials.json", None)?;
//!     Ok(AuthenticatingConnector::new(plain, credentials, HttpClient::new()))
//! }
//! ```
//!
//! Agents, the registry and the orchestration center are separate identities: the first are served
//! by [`Credentials`], the others by [`center`]. [`server`] checks incoming calls; its JWT support
//! is the default feature `jwt`. Any secret in a file may be encrypted with a [`SecretKey`].

mod agent;
mod cache;
pub mod center;
mod login;
mod secret;
pub mod server;
mod tree;

pub use agent::{AuthProvider, AuthenticatingConnector, Credentials, CredentialsFile};
pub use login::LoginError;
pub use secret::{SecretError, SecretKey, reveal};

/// The error of a provider that the host wrote. It is shown to people, so it must hold no secret.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What is wrong with a file of credentials, each problem with its place and never with a secret.
pub type CredentialsError = a2a_files::Problems;
