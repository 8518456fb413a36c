//! Work on JSON as text, so that what a parser would change or refuse (number spellings, key
//! order, lone surrogates) reaches the log as it was sent. Every function takes valid JSON.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use serde_json::value::RawValue;

/// Our own values as JSON.
pub(crate) fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("the host's types have string keys")
}

/// The string literals, quotes included.
fn strings(json: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = json.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + memchr::memchr(b'"', bytes.get(at..)?)?;
        at = start + 1;
        loop {
            at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
            if bytes[at - 1] == b'"' {
                return Some(start..at);
            }
            at += 1;
        }
    })
}

/// The text in turns of what lies between strings, and one string (empty at the end).
fn pieces(json: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut from = 0;
    strings(json).chain(std::iter::once(json.len()..json.len())).map(move |string| {
        let between = &json[from..string.start];
        from = string.end;
        (between, &json[string])
    })
}

/// Whether arrays and objects nest deeper than `most`.
pub(crate) fn nests_deeper(json: &str, most: usize) -> bool {
    let mut depth = 0;
    pieces(json).flat_map(|(between, _)| between.bytes()).any(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        depth > most
    })
}

/// The JSON as a value that the log can read back, or `None` if it is not JSON or nests deeper than
/// `most`. Depth is judged after parsing, because serde_json unfolds a string under one special key.
pub(crate) fn shallow_value(json: &str, most: usize) -> Option<serde_json::Value> {
    let value: serde_json::Value = serde_json::from_str(&well_formed(json)).ok()?;
    (!nests_deeper(&value.to_string(), most)).then_some(value)
}

/// Replaces lone surrogates with U+FFFD. JavaScript makes them whenever it cuts a string through
/// an emoji, and most guests' parsers refuse them.
pub fn well_formed(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(found) = json.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match unit(at) {
            Some(0xD800..=0xDBFF) if matches!(unit(at + 6), Some(0xDC00..=0xDFFF)) => at += 12,
            Some(0xD800..=0xDFFF) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                at += 6;
            }
            _ => at += 2,
        }
    }
    mended
}

/// Passes every string, key and number through `rewrite`. `None` if it changed none of them.
pub(crate) fn rewrite_text(json: &str, rewrite: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut out = String::with_capacity(json.len());
    let mut changed = false;
    let mut push = |written: &str, text: Option<&str>| match text.and_then(&rewrite) {
        Some(new) => {
            changed = true;
            out.push_str(raw(&new).get());
        }
        None => out.push_str(written),
    };
    let is_mark = |c: char| c.is_ascii_whitespace() || "[]{},:".contains(c);
    for (between, string) in pieces(json) {
        for token in between.split_inclusive(is_mark) {
            let (word, mark) = token.split_at(token.trim_end_matches(is_mark).len());
            push(word, Some(word).filter(|word| !word.is_empty()));
            push(mark, None);
        }
        push(string, serde_json::from_str::<String>(&well_formed(string)).ok().as_deref());
    }
    changed.then_some(out)
}
