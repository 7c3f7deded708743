use a2a_files::{Problems, Variables};

#[test]
fn values_are_read_as_python_reads_them() {
    for (text, value) in [
        ("NAME=A2A Service  # shown by /health", "A2A Service"),
        ("export name = \"a # b\" # c", "a # b"),
        ("NAME=pa$s\\w#rd", "pa$s\\w#rd"),
        ("NAME=C:\\templates\\new", "C:\\templates\\new"),
        ("NAME=\"D:\\data\"", "D:\\data"),
        ("NAME='C:\\templates ${OTHER}'", "C:\\templates ${OTHER}"),
        ("NAME=\"one\\n\\\"two\\\"\nNAME=three\"", "one\n\"two\"\nNAME=three"),
        ("NAME= # none", ""),
        ("NAME=old\n# NAME=older\n  NAME=专线 诊断\u{3000}", "专线 诊断"),
        ("HOST=db\nNAME=${HOST}:${A2A_FILES_UNSET:-6379}", "db:6379"),
        ("\u{feff}NAME=yes\r\nOTHER=no\r\n", "yes"),
        ("set NAME=cmd", "cmd"),
        ("$env:NAME = \"PowerShell\"", "PowerShell"),
        ("not ours\nOTHER='unclosed\nNAME='kept'", "kept"),
    ] {
        assert_eq!(read(text).unwrap().get("NAME").unwrap(), Some(value), "{text}");
    }
}

#[test]
fn a_malformed_line_is_named_and_not_quoted() {
    for line in ["NAME='hush", "NAME=\"hu\"sh", "NAME: hush", "NAME＝hush"] {
        let variables = read(&format!("OTHER=\"a\nb\"\n{line}\n")).unwrap();
        let message = variables.get("NAME").unwrap_err().to_string();
        assert!(message.contains(".env:3:1: error[bad_variable]: NAME "), "{message}");
        assert!(!message.contains("hush"), "{message}");
        assert_eq!(variables.get("ABSENT").unwrap(), None);
    }
}

#[test]
fn references_cannot_grow_without_bound() {
    let text = format!("A=x\n{}", "A=${A}${A}\n".repeat(64));
    assert!(read(&text).unwrap_err().to_string().contains(".env:18:1: error[too_large]"));
}

fn read(text: &str) -> Result<Variables, Problems> {
    let folder = tempfile::tempdir().expect("a folder");
    let path = folder.path().join(".env");
    std::fs::write(&path, text).expect("a file");
    Variables::read(path)
}
