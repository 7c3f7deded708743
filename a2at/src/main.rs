//! Runs workflows of A2A agents, and serves and calls such agents.

fn main() {}
