//! What a remote has sent of its artifacts, so that a snapshot neither repeats nor hides any of it.

use std::collections::HashMap;

use a2a_spec::{Artifact, ArtifactId, Part};

use super::outcome::proxied;
use crate::event::Chunk;

/// How many parts each artifact has, and the last of them.
#[derive(Default)]
pub(super) struct Seen(HashMap<ArtifactId, (usize, Part)>);

impl Seen {
    pub(super) fn note(&mut self, Chunk { artifact, append, .. }: &Chunk) {
        let Some(last) = artifact.parts.last().cloned() else { return };
        match self.0.get_mut(&artifact.artifact_id) {
            Some(seen) => *seen = (artifact.parts.len() + if *append { seen.0 } else { 0 }, last),
            None => drop(self.0.insert(artifact.artifact_id.clone(), (artifact.parts.len(), last))),
        }
    }

    /// What is new in an artifact of a snapshot: all of it, if the remote has replaced it.
    pub(super) fn news(&self, mut artifact: Artifact) -> Option<Chunk> {
        let kept = self.0.get(&artifact.artifact_id).filter(|(count, last)| {
            // A part that was read back from our own task is stored as what it stands for.
            let is_last = |part: &Part| {
                part == last || proxied(part).is_some_and(|frame| last.as_data() == Some(&frame))
            };
            artifact.parts.get(count - 1).is_some_and(is_last)
        });
        artifact.parts.drain(..kept.map_or(0, |(count, _)| *count));
        let (append, is_news) = (kept.is_some(), !artifact.parts.is_empty());
        is_news.then_some(Chunk { artifact, append, last: false })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_extends_or_replaces_what_was_seen() {
        let artifact = |texts: &str| Artifact::with_id("a", texts.split(' ').map(Part::text));
        let mut seen = Seen::default();
        for (text, append) in [("old", false), ("a", false), ("b", true)] {
            seen.note(&Chunk { artifact: artifact(text), append, last: false });
        }
        for (snapshot, expected) in [
            ("a b", None),
            ("a b c d", Some(("cd", true))),
            ("whole", Some(("whole", false))),
            ("x y", Some(("xy", false))),
            ("x y z", Some(("xyz", false))),
        ] {
            let news = seen.news(artifact(snapshot)).map(|it| (it.artifact.text(), it.append));
            assert_eq!(news, expected.map(|(text, append)| (text.to_owned(), append)));
        }
    }
}
