//! Removes known secret values from text, in the forms in which servers and tools repeat them.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde_json::value::RawValue;

use crate::json_text;

/// The fastest kind of finder takes quadratic time to build for a text that repeats itself.
const MAX_BYTES_FOR_A_DFA: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct Redactor {
    /// The spellings, and what stands in for each.
    known: Option<(AhoCorasick, Vec<String>)>,
}

impl Redactor {
    pub(super) fn new<'a>(
        secrets: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, aho_corasick::BuildError> {
        let marked = |(name, value)| {
            spellings(value).into_iter().map(move |form| (form, format!("[secret:{name}]")))
        };
        let (forms, marks): (Vec<_>, Vec<_>) = secrets.flat_map(marked).unzip();
        if forms.is_empty() {
            return Ok(Self::default());
        }
        let is_long = forms.iter().map(String::len).sum::<usize>() > MAX_BYTES_FOR_A_DFA;
        // Header names, hex and percent escapes come back in either case.
        let finder = AhoCorasick::builder()
            .kind(is_long.then_some(AhoCorasickKind::ContiguousNFA))
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .build(forms)?;
        Ok(Self { known: Some((finder, marks)) })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.known.is_none()
    }

    pub(crate) fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match &self.known {
            Some((finder, marks)) if finder.is_match(bytes) => {
                finder.replace_all_bytes(bytes, marks).into()
            }
            _ => bytes.into(),
        }
    }

    /// A reply of any kind. JSON can escape any character, so it is searched as its strings read.
    pub(crate) fn body(&self, bytes: &[u8]) -> Vec<u8> {
        let json = self.known.as_ref().and_then(|_| self.json(serde_json::from_slice(bytes).ok()?));
        json.map_or_else(|| self.bytes(bytes).into_owned(), |json| json.get().into())
    }

    /// `None` if the JSON holds no secret.
    pub(crate) fn json(&self, json: &RawValue) -> Option<Box<RawValue>> {
        let (finder, marks) = self.known.as_ref()?;
        if !json.get().contains('\\') && !finder.is_match(json.get()) {
            return None;
        }
        let redact = |text: &str| finder.is_match(text).then(|| finder.replace_all(text, marks));
        RawValue::from_string(json_text::rewrite_text(json.get(), redact)?).ok()
    }
}

fn spellings(value: &str) -> Vec<String> {
    let escaped = json_text::raw(&value);
    let escaped = &escaped.get()[1..escaped.get().len() - 1];
    let form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let mut forms =
        vec![value.to_owned(), escaped.to_owned(), escaped.replace('/', "\\/"), hex::encode(value)];
    forms.extend([form.replace('+', "%20").replace("%7E", "~").replace('*', "%2A"), form]);
    // Base64 of a longer text spells the value in one of three ways, by where it starts. The
    // digits at each end that also hold its neighbours' bits are left out.
    for offset in 0..3 {
        let padded = [&[0; 2][..offset], value.as_bytes()].concat();
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            forms.push(
                alphabet.encode(&padded)[(offset * 8).div_ceil(6)..padded.len() * 8 / 6].to_owned(),
            );
        }
    }
    forms.sort();
    forms.dedup();
    forms
}
