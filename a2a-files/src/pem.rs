//! Certificates and keys.

use std::path::Path;

use encoding_rs::UTF_8;

use crate::Problems;
use crate::text::read_bytes;

/// Reads a file that is PEM or DER. PEM comes back in the form that strict parsers take: UTF-8,
/// with each marker at the start of a line. DER comes back as it is.
///
/// Those parsers pass over a marker that they do not recognise, so a bundle joined from files with
/// byte order marks would otherwise lose certificates without a word.
pub fn read_pem_or_der(path: impl AsRef<Path>) -> Result<Vec<u8>, Problems> {
    let path = path.as_ref();
    let bytes = read_bytes(path).map_err(|it| it.in_file(&path.display().to_string()))?;
    // Lossy, since the notes that tools write between sections may be in any encoding.
    let (text, ..) = UTF_8.decode(&bytes);
    if !text.contains(BEGIN) {
        return Ok(bytes);
    }
    let text = text.replace(BEGIN, &format!("\n{BEGIN}")).replace('\u{feff}', "");
    let lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    Ok(lines.flat_map(|line| [line, "\n"]).collect::<String>().into_bytes())
}

const BEGIN: &str = "-----BEGIN ";
