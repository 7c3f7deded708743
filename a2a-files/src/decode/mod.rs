//! Reads a document into serde types, finding as many problems as it can.

mod access;
mod error;
mod value;

use std::cell::RefCell;
use std::collections::HashSet;

use serde::de::DeserializeOwned;

use self::error::{Cause, Error};
use self::value::Value;
use crate::{Node, Problem, Problems};

/// serde stops at the first error. So the value at fault is left out and the rest is read again,
/// until nothing more turns up.
pub(crate) fn decode<T: DeserializeOwned>(
    root: Node<'_>,
    unknown_keys: UnknownKeys,
) -> Result<T, Problems> {
    let mut attempt = Attempt { unknown_keys, ..Attempt::default() };
    let attempts = (REREAD_BYTES / root.json().len().max(1)).clamp(2, 4 * Problems::LIMIT);
    for _ in 0..attempts {
        let value = Value::new(root, &attempt);
        let error = match T::deserialize(value) {
            Ok(decoded) => return attempt.problems.into_inner().sorted().or(decoded),
            Err(error) => value.claim(error),
        };
        let Error::Placed { offset, problem } = error else { break };
        attempt.problems.get_mut().extend(problem.map(|problem| *problem));
        if offset == root.offset() || !attempt.left_out.insert(offset) {
            break;
        }
    }
    Err(attempt.problems.into_inner().sorted())
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum UnknownKeys {
    #[default]
    RefuseNearMisses,
    Ignore,
}

#[derive(Default)]
struct Attempt {
    unknown_keys: UnknownKeys,
    /// The offsets of the keys and values that failed in earlier attempts.
    left_out: HashSet<usize>,
    /// The offsets of the keys reported as misspelt.
    misspelt: RefCell<HashSet<usize>>,
    problems: RefCell<Problems>,
}

impl Attempt {
    fn leaves_out(&self, node: Node<'_>) -> bool {
        !self.left_out.is_empty() && self.left_out.contains(&node.offset())
    }

    /// Whether an error about the whole of `node` may only be due to what was reported inside it.
    fn explains(&self, node: Node<'_>, cause: &Cause) -> bool {
        if let Cause::Missing(key) = cause {
            return node.members().any(|member| {
                let reported = self.leaves_out(member.value)
                    || self.leaves_out(member.key)
                    || self.misspelt.borrow().contains(&member.key.offset());
                reported && crate::near_miss(&member.name, [*key]).is_some()
            });
        }
        let inside = node.offset() + 1..node.offset() + node.json().len();
        self.left_out.iter().any(|offset| inside.contains(offset))
    }

    fn report_misspelt(&self, key: Node<'_>, problem: Problem) {
        if self.misspelt.borrow_mut().insert(key.offset()) {
            self.problems.borrow_mut().push(problem);
        }
    }
}

/// About how much text is read again in search of further problems.
const REREAD_BYTES: usize = 32 << 20;
