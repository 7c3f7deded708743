//! Loads JSON and YAML files that people write, with errors that point at a line.
