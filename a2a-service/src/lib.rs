//! An A2A service with standard and custom entries and config-driven routing.
