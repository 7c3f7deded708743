//! Clients of the registry and the orchestration center.
