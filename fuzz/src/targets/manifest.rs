//! A `hookwell.toml` means the same however it was saved or laid out, names no path outside its
//! package, and has capabilities that mean the same once they are stored as text.

use hookwell::registry::{Capability, Manifest};
use hookwell_common::text::with_line_feeds;
use serde_json::json;

use super::archive::assert_stays_inside;
use crate::{Target, saved};

pub const TARGET: Target = Target {
    name: "manifest",
    most_bytes: 2048,
    start: || Box::new(check),
    borrowed: &[
        "examples/github-issues/hookwell.toml",
        "policies/command-guard/hookwell.toml",
        "examples/product-extraction/hookwell.toml",
    ],
    words: r##"␤[[hooks]]␤ ␤[[tools]]␤ ␤[capabilities]␤ ␤[limits]␤ ␤[settings]␤ ␤[dependencies]␤ ␣=␣ format
        "skill" "modify" "observe" "deny" optional read write http secrets * *. ~/ ./ /.. :443 [::1]
        "$ref" "$id" "$defs" "$schema" "#" "#/$defs/a" allOf not items pattern default multipleOf
        ''' nan inf 1979-05-27"##,
};

fn check(bytes: &[u8]) -> bool {
    let read = |bytes: &[u8]| Manifest::parse(bytes, Manifest::FILE).map_err(|it| it.to_string());
    let manifest = read(bytes);
    // One for each input, since each compiles the schemas again.
    if let Some(resaved) = saved::otherwise(bytes).get(bytes.len() % 3) {
        assert_eq!(read(resaved).ok(), manifest.clone().ok());
    }
    let Ok(manifest) = manifest else { return false };

    // A manifest reads CRLF or CR in a long string as LF, where the writer would keep an escape.
    let source = with_line_feeds(&String::from_utf8_lossy(bytes));
    let laid_out = source.parse::<toml::Table>().map(|table| table.to_string());
    // The writer can nest a header deeper than its own reader goes.
    if let Some(text) = laid_out.ok().filter(|text| text.parse::<toml::Table>().is_ok()) {
        assert_eq!(read(text.as_bytes()).as_ref(), Ok(&manifest));
    }
    manifest.include.iter().chain([&manifest.component]).for_each(|path| assert_stays_inside(path));
    assert!(manifest.optional.is_subset(&manifest.capabilities));
    for capability in &manifest.capabilities {
        assert_eq!(capability.to_string().parse::<Capability>().unwrap(), *capability);
    }
    for schema in manifest.tools.iter().map(|tool| &tool.input_schema).chain(&manifest.settings) {
        assert!(schema.check(&json!([])).is_err() || schema.json().get("$ref").is_some());
        let filled = schema.with_defaults(json!({"a": {"a": [1.5, "x", null]}}));
        assert_eq!(schema.with_defaults(filled.clone()), filled);
        drop(schema.check(&filled));
    }
    true
}
