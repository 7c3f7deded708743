use a2a_files::read_pem_or_der;

const ONE: &str = "-----BEGIN CERTIFICATE-----\nMIIB\nAQ==\n-----END CERTIFICATE-----\n";

#[test]
fn a_bundle_keeps_every_section_however_it_was_joined() {
    let two = ONE.repeat(2);
    let windows = format!("\u{feff}{}", two.replace('\n', "\r\n"));
    for saved in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        format!("\u{feff}{ONE}\u{feff}{ONE}").into_bytes(),
        ONE.trim_end().repeat(2).into_bytes(),
        two.replace('\n', " \n\n    ").into_bytes(),
    ] {
        assert_eq!(String::from_utf8(read(&saved)).unwrap(), two);
    }
}

#[test]
fn notes_in_another_encoding_do_no_harm_and_der_is_untouched() {
    let gbk = [b"friendlyName: \xd6\xa4\xca\xe9\r\n", ONE.as_bytes()].concat();
    assert!(read(&gbk).ends_with(ONE.as_bytes()));
    let der = b"\x30\x82\r\n\x00 \xff";
    assert_eq!(read(der), der);
}

#[test]
fn a_container_from_windows_is_refused_by_name() {
    let pfx =
        b"\x30\x82\x04\x1f\x02\x01\x03\x30\x82\x03\xd5\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01";
    assert!(try_read(pfx).unwrap_err().to_string().contains("openssl pkcs12"));
}

fn read(bytes: &[u8]) -> Vec<u8> {
    try_read(bytes).expect("a readable file")
}

fn try_read(bytes: &[u8]) -> Result<Vec<u8>, a2a_files::Problems> {
    let file = tempfile::NamedTempFile::new().expect("a file");
    std::fs::write(&file, bytes).expect("room");
    read_pem_or_der(&file)
}
