//! Credentials, logins and authenticators for A2A agents.
