//! Where a center is.

use std::fmt;
use std::str::FromStr;

use http::Uri;
use percent_encoding::percent_decode_str;
use url::Url;

use super::InvalidSetting;

/// An http(s) URL with an optional path prefix, and nothing that could hide a credential or lead
/// elsewhere: no user information, query, fragment or dot segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaseUrl(String);

impl BaseUrl {
    /// The URL of `path`, which starts with `/` and is already percent-encoded.
    pub fn join(&self, path: &str) -> Result<Uri, InvalidSetting> {
        let url = format!("{self}{path}").parse().ok();
        url.filter(|url: &Uri| path.starts_with('/') && !has_dot_segment(url.path()))
            .ok_or(InvalidSetting("the path is too long, malformed or has a `.` or `..` segment"))
    }

    /// Whether `url` is under `folder` here, without a query or a way out.
    pub(super) fn covers(&self, folder: &str, url: &Uri) -> bool {
        url.to_string().starts_with(&format!("{self}{folder}"))
            && url.query().is_none()
            && !has_dot_segment(url.path())
    }
}

impl FromStr for BaseUrl {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(InvalidSetting("a center's URL must be an http:// or https:// one"))?;
        // Parsing resolves dot segments, so they are looked for in the text.
        if url.authority().contains('@')
            || text.contains(['?', '#'])
            || has_dot_segment(text.trim())
        {
            return Err(InvalidSetting(
                "a center's URL must have no user name, query, fragment, or `.` or `..` segment",
            ));
        }
        Ok(Self(url.as_str().trim_end_matches('/').into()))
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Proxies decode a path before they resolve it, so this does too.
fn has_dot_segment(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    decoded.split(['/', '\\']).any(|segment| matches!(segment, "." | ".."))
}
