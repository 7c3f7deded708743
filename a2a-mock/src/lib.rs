//! Scripted A2A agents for tests and demos.
