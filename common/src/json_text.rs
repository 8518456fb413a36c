//! Work on JSON as text, so that what a parser would change or refuse (number spellings, key
//! order, lone surrogates) reaches the log as it was sent. Every function takes valid JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use serde_json::value::RawValue;

/// Our own values as JSON.
pub fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("the host's types have string keys")
}

/// The same as text, which is not parsed again.
pub fn string(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the host's types have string keys")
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
pub fn nests_deeper(json: &str, most: usize) -> bool {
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
pub fn shallow_value(json: &str, most: usize) -> Option<serde_json::Value> {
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

/// A string, a key, a number or a literal.
pub struct Scalar<'a> {
    /// A string as it reads, and anything else as it is written.
    pub text: &'a str,
    /// Whether it is a string or a key.
    pub is_string: bool,
    /// Its key, if it is a string in an object.
    pub member: Option<&'a str>,
}

/// Puts the JSON that `rewrite` gives in place of each scalar. `None` if it gave none.
pub fn rewrite_scalars(
    json: &RawValue,
    mut rewrite: impl FnMut(&Scalar) -> Option<String>,
) -> Option<Box<RawValue>> {
    let json = json.get();
    let (mut out, mut copied) = (String::new(), 0);
    let mut visit = |place: Range<usize>, scalar: Scalar| {
        if let Some(new) = rewrite(&scalar) {
            out.extend([&json[copied..place.start], &new]);
            copied = place.end;
        }
    };
    let is_mark =
        |c: char| matches!(c, '[' | ']' | '{' | '}' | ',' | ':' | ' ' | '\t' | '\r' | '\n');
    let (mut at, mut previous) = (0, "");
    for (between, string) in pieces(json) {
        for text in between.split(is_mark) {
            if !text.is_empty() {
                visit(at..at + text.len(), Scalar { text, is_string: false, member: None });
            }
            at += text.len() + 1;
        }
        at -= 1;
        let Some(written) = string.get(1..string.len().saturating_sub(1)) else { break };
        let text = match written.contains('\\') {
            true => Cow::Owned(decoded(string)),
            false => Cow::Borrowed(written),
        };
        let member = (between.trim_ascii() == ":").then_some(previous);
        visit(at..at + string.len(), Scalar { text: &text, is_string: true, member });
        (at, previous) = (at + string.len(), written);
    }
    if copied == 0 {
        return None;
    }
    RawValue::from_string(out + &json[copied..]).ok()
}

/// A string literal's text. Half a character becomes U+FFFD.
pub fn decoded(string: &str) -> String {
    let read = serde_json::from_str(string).or_else(|_| serde_json::from_str(&well_formed(string)));
    read.unwrap_or_default()
}

/// The object `json`, whose members of these `names` are those of the object `other`.
pub fn with_members_of(json: Box<RawValue>, other: &RawValue, names: &[&str]) -> Box<RawValue> {
    let members = |json: &RawValue| -> BTreeMap<String, Box<RawValue>> {
        serde_json::from_str(&well_formed(json.get())).unwrap_or_default()
    };
    let (mut own, mut others) = (members(&json), members(other));
    let written = |members: &BTreeMap<String, Box<RawValue>>, name: &str| {
        members.get(name).map(|value| value.get().to_owned())
    };
    if names.iter().all(|name| written(&own, name) == written(&others, name)) {
        return json;
    }
    for name in names {
        own.remove(*name);
        own.extend(others.remove_entry(*name));
    }
    raw(&own)
}
