//! Certificates and keys.

use std::path::Path;

use encoding_rs::UTF_8;

use crate::text::read_bytes;
use crate::{Problem, Problems};

/// Reads a file that is PEM or DER. PEM comes back in the form that strict parsers take: UTF-8,
/// with each marker at the start of a line. DER comes back as it is.
///
/// Those parsers pass over a marker that they do not recognise, so a bundle joined from files with
/// byte order marks would otherwise lose certificates without a word.
pub fn read_pem_or_der(path: impl AsRef<Path>) -> Result<Vec<u8>, Problems> {
    let path = path.as_ref();
    read_bytes(path).and_then(tidy).map_err(|it| it.in_file(&path.display().to_string()))
}

fn tidy(bytes: Vec<u8>) -> Result<Vec<u8>, Problems> {
    if bytes.windows(PKCS7_OID.len()).take(16).any(|window| window == PKCS7_OID) {
        let message = "it is a .pfx or .p7b container; convert it to PEM with \
            `openssl pkcs12` or `openssl pkcs7 -print_certs`";
        return Err(Problem::new("encoding", message).into());
    }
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

/// 1.2.840.113549.1.7, which opens both of the containers that Windows exports.
const PKCS7_OID: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07";
