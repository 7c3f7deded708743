//! The commands and links of the manual.

use std::fs;
use std::path::Path;

use anyhow::ensure;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use xshell::cmd;

use crate::tools;

/// The text of each `sh` block of a page.
pub(super) fn shell_blocks(page: &Path) -> anyhow::Result<Vec<String>> {
    texts(page, |tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(it)) if &**it == "sh"))
}

/// Fails if a link within the repository leads to no file or no heading.
pub(super) fn check_links() -> anyhow::Result<()> {
    let shell = tools::shell()?;
    let mut broken = Vec::new();
    for name in cmd!(shell, "git ls-files *.md").read()?.lines() {
        let page = tools::root().join(name);
        for event in Parser::new_ext(&fs::read_to_string(&page)?, Options::ENABLE_TABLES) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
                && !resolves(&page, &dest_url)?
            {
                broken.push(format!("{name}: {dest_url}"));
            }
        }
    }
    ensure!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
    Ok(())
}

fn resolves(page: &Path, link: &str) -> anyhow::Result<bool> {
    let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.into() } else { page.with_file_name(file) };
    if fragment.is_empty() || !target.exists() {
        return Ok(target.exists());
    }
    let headings = texts(&target, |tag| matches!(tag, Tag::Heading { .. }))?;
    Ok(headings.iter().any(|heading| anchor(heading) == fragment))
}

fn anchor(heading: &str) -> String {
    let words = heading.to_lowercase().replace(' ', "-");
    words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
}

/// The text of each heading or code block that is `wanted`.
fn texts(page: &Path, wanted: fn(&Tag) -> bool) -> anyhow::Result<Vec<String>> {
    let (mut texts, mut open) = (Vec::new(), None);
    for event in Parser::new(&fs::read_to_string(page)?) {
        match (event, &mut open) {
            (Event::Start(tag), _) if wanted(&tag) => open = Some(String::new()),
            (Event::Text(more) | Event::Code(more), Some(text)) => text.push_str(&more),
            (Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock), _) => texts.extend(open.take()),
            _ => {}
        }
    }
    Ok(texts)
}
