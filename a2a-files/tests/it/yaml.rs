use std::collections::BTreeMap;

use crate::{document, refusal};

fn json(yaml: &str) -> String {
    document("a.yaml", yaml).root().json().to_owned()
}

#[test]
fn numbers_keep_their_spelling_and_keys_their_order() {
    assert_eq!(
        json("z: -31.50\na: 12345678901234567890123\nm: 1e3\n"),
        r#"{"z":-31.50,"a":12345678901234567890123,"m":1e3}"#
    );
}

#[test]
fn scalars_follow_yaml_1_2() {
    assert_eq!(
        json(
            "[0x1F, 0o17, +1, .5, -5., True, ~, no, 007, 1.2.3, .inf, '1', !!str 2, 12:30, 1e999]"
        ),
        r#"[31,15,1,0.5,-5.0,true,null,"no","007","1.2.3",".inf","1","2","12:30","1e999"]"#
    );
}

#[test]
fn text_that_looks_like_something_else_reads_as_written() {
    let yaml = "a: 1.10\nb: 0x1F\nc: +8613800\nd: True\ne: &e +1\nf: *e\n";
    let read: BTreeMap<String, String> = document("a.yaml", yaml).decode().unwrap();
    assert_eq!(Vec::from_iter(read.values()), ["1.10", "0x1F", "+8613800", "True", "+1", "+1"]);
}

#[test]
fn aliases_expand() {
    assert_eq!(
        json("a: &a [1, &b {k: v}]\nb: *b\nc: &c [*a, *b]\nd: *c\n"),
        r#"{"a":[1,{"k":"v"}],"b":{"k":"v"},"c":[[1,{"k":"v"}],{"k":"v"}],"d":[[1,{"k":"v"}],{"k":"v"}]}"#
    );
}

#[test]
fn own_keys_win_over_merged_ones_and_earlier_merges_over_later() {
    let yaml = "- &a {x: 1, y: [1]}\n- &b {<<: *a, z: 2, x: 2}\n- {<<: [{y: 3}, *b], z: 3}\n- *b\n";
    assert_eq!(
        json(yaml),
        r#"[{"x":1,"y":[1]},{"z":2,"x":2,"y":[1]},{"z":3,"y":3,"x":2},{"z":2,"x":2,"y":[1]}]"#
    );
}

#[test]
fn aliases_cannot_blow_up() {
    let mut yaml = format!("a0: &a0 {}\n", "x".repeat(1000));
    for level in 1..30 {
        yaml += &format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1);
    }
    assert_eq!(refusal("a.yaml", yaml), ["too_large"]);
    assert_eq!(refusal("a.yaml", "a: &a [*a]"), ["1:8 syntax"]);
}

#[test]
fn a_file_holds_one_document() {
    assert_eq!(json("# nothing\n"), "null");
    assert_eq!(json("---\na: 1\n---\n"), r#"{"a":1}"#);
    assert_eq!(refusal("a.yaml", "a: 1\n---\nb: 2\n"), ["3:1 syntax"]);
}

#[test]
fn unquoted_expressions_and_templates_are_not_misread() {
    assert!(refusal("a.yaml", "cel: !ok || late\n")[0].ends_with("syntax"));
    assert!(refusal("a.yaml", "cel: !data.ok\n")[0].ends_with("syntax"));
    assert!(refusal("a.yaml", "cel: ! data.ok\n")[0].ends_with("syntax"));
    assert_eq!(refusal("a.yaml", "text: {{ intent }}\n"), ["1:8 syntax"]);
}

#[test]
fn a_slip_between_braces_drops_nothing() {
    for slip in ["condition：网络故障", "condition:fault", "condition\u{a0}fault", "and approved"]
    {
        assert_eq!(refusal("a.yaml", format!("- {{ step: 修复, {slip} }}\n")), ["1:15 syntax"]);
    }
    assert_eq!(json("{ 甲: , 'b' : null, \"c\":1, d: }"), r#"{"甲":null,"b":null,"c":1,"d":null}"#);
}
