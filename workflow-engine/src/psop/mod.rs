//! Workflows as people write them, and the checked form that runs.
