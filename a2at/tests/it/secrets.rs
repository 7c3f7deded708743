//! Secrets stay out of everything that the binary writes.
