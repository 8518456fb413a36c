use hookwell_registry::{Capability, Error, Manifest, PackageName, Result, Schema, parse_version};
use serde_json::json;

use super::support::{parse, refused};

const HEAD: &str = "kind = 'extension'\nname = 'a'\n";

fn read(text: &str) -> Result<Manifest> {
    Manifest::parse(text.as_bytes(), "dir/hookwell.toml")
}

#[test]
fn each_mistake_is_reported_with_its_file_its_line_and_a_fix() {
    let cases = [
        ("colour = 'red'", 3, "expected one of"),
        ("version\u{a0}= '1.0.0'", 3, "U+00A0"),
        ("version = '1.0'", 3, "three numbers"),
        ("version = 1.0", 3, "correct this"),
        ("description = 'open", 3, "correct this"),
        ("component = '../a.wasm'", 3, "rename or remove"),
        ("[[hooks]]\nevent = 'tool.befor'", 4, "tool.before"),
        ("[[hooks]]\nrole = 'decide'", 3, "add a line"),
        ("[[hooks]]\nevent = '*'\nrole = 'watch'", 5, "decide, modify, observe"),
        ("[[hooks]]\nevent = '*'\ncooldown_s = 1", 3, "remove `cooldown_s`"),
        ("[[hooks]]\nevent = '*'\nrole = 'observe'\non_failure = 'deny'", 3, "remove `on_failure`"),
        ("[capabilities]\nhttp = [\n'https://example.com/']", 5, "no scheme or path"),
        ("[capabilities]\nwrite = ['../up']", 4, "without `..`"),
        ("[capabilities]\noptional = ['history']", 4, "ask for it"),
        ("[limits]\nfuel = 0", 4, "above 0"),
        ("[dependencies]\nb = 'one'", 4, "correct this"),
        ("[dependencies]\na = '*'", 4, "remove this line"),
        ("[[tools]]\nname = 'a b'\ndescription = ''", 3, "A-Z a-z"),
        ("[[tools]]\nname = 'a'\ndescription = ''\ninput_schema = '{'", 6, "not JSON"),
        ("[settings]\ntype = 'strnig'", 3, "write one that is valid"),
        ("[prompt]\ntemplate = 'x'", 3, "change the kind"),
    ];
    for (text, line, fix) in cases {
        let message = refused(read(&format!("{HEAD}{text}")), "malformed_file");
        assert!(
            message.starts_with(&format!("dir/hookwell.toml:{line}: ")) && message.contains(fix),
            "{text}: {message}"
        );
    }
    assert!(refused(read("name = 'a'"), "malformed_file").contains("add a line: kind ="));
    refused(read("format = 2\nfuture = true"), "newer_format");
}

#[test]
fn a_manifest_means_the_same_however_it_was_saved() {
    let text = format!(
        "{HEAD}description = '''Two\nlines'''\n[[hooks]]\nevent = 'custom.*'\nrole = 'modify'\n"
    );
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = read(&text).unwrap();

    for saved in [
        format!("\u{feff}\n\n{}", text.replace('\n', "\r\n")),
        text.replace("modify", "Modify"),
        text.replace('\n', "\r"),
    ] {
        assert_eq!(read(&saved).unwrap(), clean);
    }
    assert_eq!(Manifest::parse(&utf16, "hookwell.toml").unwrap(), clean);
    assert!(clean.hooks[0].matches("custom.deploy") && !clean.hooks[0].matches("tool.before"));
    assert_eq!(Vec::from_iter(clean.capabilities), [Capability::Modify]);
}

#[test]
fn each_limit_on_a_manifest_holds_just_under_and_just_over() {
    capped!(128 MiB, 20 s);
    let padded = |len: usize| format!("{HEAD}#{}", "x".repeat(len - HEAD.len() - 1));
    let hooks = |count| format!("{HEAD}{}", "[[hooks]]\nevent = '*'\n".repeat(count));
    let described = |len| format!("{HEAD}description = '{}'", "x".repeat(len));
    let reads = |text: String| read(&text).is_ok();

    assert_eq!([padded(1 << 20), hooks(256), described(64 << 10)].map(reads), [true; 3]);
    assert_eq!(
        [padded((1 << 20) + 1), hooks(257), described((64 << 10) + 1)].map(reads),
        [false; 3]
    );
    assert!(!reads(format!("{HEAD}settings = {}", "[".repeat(100_000))));
}

#[test]
fn names_and_versions_are_plain_words() {
    capped!(128 MiB, 20 s);
    assert_eq!(parse::<PackageName>("潮汐-表").as_str(), "local/潮汐-表");
    for good in ["a", "acme/a.b_c-1", &"a".repeat(128), &format!("{}/a", "n".repeat(64))] {
        parse::<PackageName>(good);
    }
    for bad in [
        "",
        "A",
        "a b",
        "-a",
        "a/",
        "../a",
        "a/b/c",
        "\u{430}cme/a",
        &"a".repeat(129),
        &format!("{}/a", "n".repeat(65)),
    ] {
        refused(bad.parse::<PackageName>(), "invalid_argument");
    }
    assert!(parse_version(&format!("1.0.0-{}", "a".repeat(122))).is_ok());
    assert!(parse_version(&format!("1.0.0-{}", "a".repeat(123))).is_err());
    assert_eq!(parse::<Capability>("write:out/"), parse("write:./out"));
}

#[test]
fn a_schema_names_the_field_that_does_not_fit() {
    let items = json!({"type": "array", "items": {"properties": {"price": {"type": "number"}}}});
    let schema = Schema::new(json!({"properties": {"items": items}, "required": ["id"]})).unwrap();

    let Err(Error::Mismatch { violations }) = schema.check(&json!({"items": [{}, {"price": "9"}]}))
    else {
        panic!()
    };

    let mut fields: Vec<_> = violations.iter().map(|it| it.field.as_str()).collect();
    fields.sort_unstable();
    assert_eq!(fields, ["id", "items.1.price"]);
}

#[test]
fn a_schema_reads_no_file_and_has_limits() {
    capped!(128 MiB, 20 s);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    refused(
        Schema::new(json!({"$ref": format!("file://{}", file.path().display())})),
        "bad_schema",
    );

    let nested = |levels| (0..levels).fold(json!(true), |inner, _| json!({"items": inner}));
    let titled = |len: usize| json!({"title": "x".repeat(len - 12)});
    assert_eq!([nested(48), titled(128 << 10)].map(|it| Schema::new(it).is_ok()), [true; 2]);
    assert_eq!([nested(49), titled((128 << 10) + 1)].map(|it| Schema::new(it).is_ok()), [false; 2]);
}

#[test]
fn references_work_but_cannot_overflow_the_stack_or_multiply_the_work() {
    capped!(128 MiB, 20 s);
    let chain = |links: usize, fan: usize| {
        let link = |n| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); fan]});
        let mut all: serde_json::Map<_, _> = (0..links).map(|n| (n.to_string(), link(n))).collect();
        all.insert(links.to_string(), json!({"type": "integer"}));
        Schema::new(json!({"$defs": all, "$ref": "#/$defs/0"})).unwrap()
    };
    let tree = Schema::new(json!({"type": "array", "items": {"$ref": "#"}})).unwrap();
    let nested = |inner| (0..120).fold(inner, |inner, _| json!([inner]));

    tree.check(&nested(json!([]))).unwrap();
    refused(tree.check(&nested(json!(1))), "schema_mismatch");
    chain(199, 1).check(&json!(1)).unwrap();
    for costly in [chain(200, 1), chain(2000, 1), chain(60, 2)] {
        refused(costly.check(&json!(1)), "too_large");
    }
}
