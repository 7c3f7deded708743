//! A workflow as a Mermaid flowchart.

use std::fmt::{self, Write};

use super::{CheckedWorkflow, StepType, TERMINAL_TARGETS};

impl CheckedWorkflow {
    /// The graph as a Mermaid flowchart. Local steps are rounded, and conditional edges dotted.
    ///
    /// Names and conditions appear only inside quoted labels, escaped, so no text in a workflow
    /// can become a link, markup or a directive.
    pub fn to_mermaid(&self) -> String {
        Flowchart(self).to_string()
    }
}

struct Flowchart<'a>(&'a CheckedWorkflow);

impl fmt::Display for Flowchart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "flowchart TD")?;
        for (index, step) in self.0.steps.iter().enumerate() {
            let (open, kind, close) = match step.step_type {
                StepType::AllSuccess => ("[", "", "]"),
                StepType::AnySuccess => ("{{", " (any)", "}}"),
                StepType::SelfLoop => ("(", " (local)", ")"),
            };
            write!(f, "    s{index}{open}\"{}{kind}", Label(&step.name))?;
            step.subtasks.iter().try_for_each(|task| write!(f, "<br>{}", Label(&task.agent)))?;
            writeln!(f, "\"{close}")?;
        }
        // `end` is a keyword of Mermaid, so it cannot be a node's id.
        for terminal in TERMINAL_TARGETS {
            if self.0.steps.iter().flat_map(|step| &step.next).any(|edge| edge.step == terminal) {
                writeln!(f, "    to_{terminal}([\"{terminal}\"])")?;
            }
        }
        for from in self.0.indices() {
            for (edge, target) in self.0.step(from).next.iter().zip(self.0.targets(from)) {
                if edge.is_conditional() {
                    write!(f, "    s{} -.->|\"{}\"| ", from.get(), Label(&edge.condition))?;
                } else {
                    write!(f, "    s{} --> ", from.get())?;
                }
                match target {
                    Some(target) => writeln!(f, "s{}", target.get())?,
                    None => writeln!(f, "to_{}", edge.step)?,
                }
            }
        }
        Ok(())
    }
}

/// Text with every character that could mean something written as an entity code.
struct Label<'a>(&'a str);

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.0.trim();
        let is_within_word = |at: usize| {
            text[..at].ends_with(char::is_alphanumeric)
                && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        text.char_indices().try_for_each(|(at, c)| match c {
            _ if c.is_whitespace() || c.is_control() => f.write_char(' '),
            _ if c.is_alphanumeric() || ",?/'，。、：；（）".contains(c) => f.write_char(c),
            // Elsewhere, Markdown would read them as emphasis or a list.
            '-' | '_' if is_within_word(at) => f.write_char(c),
            _ => write!(f, "#{};", u32::from(c)),
        })
    }
}
