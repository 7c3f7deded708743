//! Turns an agent into an A2A server: task lifecycle, streams, push and stores.
