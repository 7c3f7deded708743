//! A file that has been read and found well formed.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;

use crate::outline::Outline;
use crate::text::{self, Lines};
use crate::yaml::{self, Mark};
use crate::{Node, Position, Problems, json};

/// A well-formed JSON or YAML file.
///
/// It holds JSON text and no tree, and works out positions only when a problem needs one.
pub struct Document {
    name: String,
    json: String,
    outline: Outline,
    origin: Origin,
}

impl Document {
    /// Reads a file. See [`Document::parse`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Problems> {
        let name = path.as_ref().display().to_string();
        let bytes = text::read_bytes(path.as_ref()).map_err(|problems| problems.in_file(&name))?;
        Self::parse(name, bytes)
    }

    /// Parses the content of the file or address `name`.
    ///
    /// The name's extension tells JSON from YAML. Without a known one, content that opens with
    /// `{` or `[` is JSON.
    pub fn parse(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self, Problems> {
        let name = name.into();
        let source = text::decode(bytes.into()).map_err(|problems| problems.in_file(&name))?;
        let (json, origin) = if is_json(&name, &source) {
            (source, Origin::Json { lines: OnceLock::new() })
        } else {
            let yaml::Converted { json, spellings } =
                yaml::convert(&source).map_err(|problems| problems.in_file(&name))?;
            (json, Origin::Yaml { source, spellings, marks: OnceLock::new() })
        };
        let unchecked = Self { name, json, outline: Outline::default(), origin };
        json::check(&unchecked).or(())?;
        Ok(Self { outline: Outline::of(&unchecked.json), ..unchecked })
    }

    /// The file name or address.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The outermost value. That of an empty YAML file is null.
    pub fn root(&self) -> Node<'_> {
        Node::new(self, self.json.trim_ascii())
    }

    /// Reads the whole document as a `T`. See [`Node::decode`].
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Problems> {
        self.root().decode()
    }

    pub(crate) fn json(&self) -> &str {
        &self.json
    }

    pub(crate) fn outline(&self) -> &Outline {
        &self.outline
    }

    pub(crate) fn is_yaml(&self) -> bool {
        matches!(self.origin, Origin::Yaml { .. })
    }

    /// Where in the file the JSON at `offset` came from.
    pub(crate) fn position(&self, offset: usize) -> Position {
        match &self.origin {
            Origin::Json { lines } => {
                lines.get_or_init(|| Lines::of(&self.json)).position(&self.json, offset)
            }
            Origin::Yaml { source, marks, .. } => {
                let marks = marks.get_or_init(|| yaml::marks(source));
                let up_to = &marks[..marks.partition_point(|mark| mark.offset() <= offset)];
                up_to.last().map_or(Position { line: 1, column: 1 }, Mark::position)
            }
        }
    }

    /// How the file spells the scalar at `offset`, if that is not how JSON does.
    pub(crate) fn spelling(&self, offset: usize) -> Option<&str> {
        match &self.origin {
            Origin::Json { .. } => None,
            Origin::Yaml { spellings, .. } => spellings.get(&offset).map(String::as_str),
        }
    }
}

/// The content is left out, since it may hold secrets.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").field("name", &self.name).finish_non_exhaustive()
    }
}

enum Origin {
    Json { lines: OnceLock<Lines> },
    Yaml { source: String, spellings: HashMap<usize, String>, marks: OnceLock<Vec<Mark>> },
}

fn is_json(name: &str, source: &str) -> bool {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    match extension.as_deref() {
        Some("json") => true,
        Some("yaml" | "yml") => false,
        _ => source.trim_start().starts_with(['{', '[']),
    }
}
