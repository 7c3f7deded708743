//! Loads JSON and YAML files that people write, with errors that point at a line.
//!
//! ```
//! use a2a_files::Document;
//!
//! #[derive(Debug, Default, serde::Deserialize)]
//! #[serde(default)]
//! struct Route {
//!     agent: String,
//!     retries: u32,
//! }
//!
//! let document = Document::parse("route.yaml", "agent: ran\nretires: 3\n")?;
//! assert_eq!(
//!     document.decode::<Route>().unwrap_err().to_string(),
//!     "route.yaml:2:1: error[misspelt_key]: unknown key `retires`\n  fix: did you mean `retries`?"
//! );
//! # Ok::<(), a2a_files::Problems>(())
//! ```
//!
//! # What every file may do
//!
//! - Be UTF-8, or UTF-16 with a byte order mark, with any line ends.
//! - Write `null` for what is empty. A null member counts as absent.
//! - Spell an enumerated value in any letter case, with or without `_` and `-`.
//! - In YAML, leave out the quotes around text that looks like a number, and use anchors and `<<`.
//!
//! A key that appears twice is refused, as is a file over [`MAX_FILE_BYTES`] or [`MAX_DEPTH`].
//! Raw JSON values keep their key order and number spelling.
//!
//! [`Variables`] reads `.env` files, [`read_pem_or_der`] certificates and keys, and [`read_text`]
//! any other text, in the same encodings.
//!
//! Types under serde's `flatten`, `untagged` or `tag` attributes are buffered by serde, and so get
//! none of this leniency.
//!
//! # Features
//!
//! `documents`, on by default, is everything about JSON and YAML.

#[cfg(feature = "documents")]
mod decode;
#[cfg(feature = "documents")]
mod document;
#[cfg(feature = "documents")]
mod json;
#[cfg(feature = "documents")]
mod node;
#[cfg(feature = "documents")]
mod outline;
mod pem;
#[cfg(feature = "documents")]
mod period;
mod problem;
mod spelling;
mod text;
mod variables;
#[cfg(feature = "documents")]
mod yaml;

#[cfg(feature = "documents")]
pub use document::Document;
#[cfg(feature = "documents")]
pub use node::{Kind, Member, Node};
pub use pem::read_pem_or_der;
#[cfg(feature = "documents")]
pub use period::Period;
pub use problem::{Position, Problem, Problems, Segment, Severity};
pub use spelling::{near_miss, same_word};
pub use text::read_text;
pub use variables::Variables;

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 1 << 30;

/// How deeply lists and objects may nest in a file.
pub const MAX_DEPTH: usize = 120;

/// Reads a JSON or YAML file as a `T`. See [`Node::decode`].
#[cfg(feature = "documents")]
pub fn load<T: serde::de::DeserializeOwned>(
    path: impl AsRef<std::path::Path>,
) -> Result<T, Problems> {
    Document::read(path)?.decode()
}
