//! Tests of the public API.

mod directory;
mod extensions;
#[cfg(feature = "llm")]
mod llm;
mod negotiation;
mod templates;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1453), failure_persistence: None, ..Config::default() }
}

/// Text made of the fragments that could be taken for structure.
const TRICKY: &str = "(## |##|#|\n|\r|\u{2028}| |  |1\\. |2\\. |: |：|a|区|\\{\\{x\\}\\}|Task Object|Relationship between missing items: ){0,9}";
