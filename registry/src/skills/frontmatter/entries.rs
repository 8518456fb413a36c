//! Cuts frontmatter at its top-level keys, so that a fault in one cannot spoil another.

use super::{FormatError, MAX_KEYS};

/// The keys that Hookwell reads, and those that hosts define.
const KNOWN_KEYS: [&str; 8] = [
    "name",
    "description",
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
    "version",
    "disable-model-invocation",
];

pub(super) struct Entry<'a> {
    pub key: String,
    /// The key's line in the file.
    pub line: usize,
    /// What follows the colon, then each further line.
    pub lines: Vec<&'a str>,
    /// Whether the key itself was written as YAML and the specification have it.
    pub exact: bool,
}

/// A known key in its own spelling: `Description`, `allowed_tools` and `allowedTools` all count.
pub(super) fn canonical(key: &str) -> &str {
    let letters = |key: &str| key.replace(['-', '_'], "").to_ascii_lowercase();
    let written = letters(key);
    KNOWN_KEYS.into_iter().find(|known| letters(known) == written).unwrap_or(key)
}

/// `first` is the number, in the file, of the first of `lines`.
pub(super) fn split<'a>(lines: &[&'a str], first: usize) -> Result<Vec<Entry<'a>>, FormatError> {
    let margin = lines.iter().find(|line| !is_blank(line) && !line.trim_start().starts_with('#'));
    let margin = margin.and_then(|line| line.strip_suffix(line.trim_start())).unwrap_or("");
    let lines: Vec<_> =
        lines.iter().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect();

    let mut entries: Vec<Entry> = Vec::new();
    let (mut enclosed_until, mut after_gap) = (0, false);
    for (index, &line) in lines.iter().enumerate() {
        let enclosed = index < enclosed_until;
        let current = entries.last();
        if let Some(entry) = start(line, first + index, current).filter(|_| !enclosed) {
            let rest = lines.get(index + 1..).unwrap_or_default();
            enclosed_until = index + 1 + entry.lines.first().map_or(0, |v| enclosed_lines(v, rest));
            entries.push(entry);
            after_gap = false;
            if entries.len() > MAX_KEYS {
                return Err(FormatError::TooManyKeys);
            }
            continue;
        }
        if line.starts_with('#') && !enclosed {
            continue;
        }
        let flush_left = !is_blank(line) && !line.starts_with([' ', '\t']);
        match entries.last_mut() {
            // Prose after a blank line is most likely the body, and the `---` found a rule in it.
            Some(entry) if flush_left && after_gap && !enclosed && !entry.takes(line) => {
                return Err(FormatError::StrayText { line: first + index });
            }
            Some(entry) => entry.lines.push(line),
            None if is_blank(line) || line.trim_start().starts_with('#') => {}
            None => return Err(FormatError::StrayText { line: first + index }),
        }
        after_gap = is_blank(line);
    }
    Ok(entries)
}

impl Entry<'_> {
    fn inline(&self) -> &str {
        self.lines.first().map_or("", |value| value.trim())
    }

    /// Whether an unindented line belongs to this value even after a blank line.
    fn takes(&self, line: &str) -> bool {
        self.inline().starts_with(['|', '>']) || (self.inline().is_empty() && line.starts_with('-'))
    }
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// The entry that `line` starts, if it starts one.
fn start<'a>(line: &'a str, number: usize, current: Option<&Entry>) -> Option<Entry<'a>> {
    let indented = line.starts_with([' ', '\t']);
    // A name is one line, so a key indented under it is a slip and not a part of it.
    if indented && !current.is_some_and(|entry| entry.key == "name" && !entry.inline().is_empty()) {
        return None;
    }
    let (written, value) = split_key(line.trim_start())?;
    let key = canonical(written);
    // "Use when: …" under a description is its next sentence.
    let prose = key.split_whitespace().count() > 2 || key.to_lowercase().starts_with("use ");
    if prose && current.is_some_and(|entry| entry.key == "description") {
        return None;
    }
    let spaced = value.is_empty() || value.starts_with([' ', '\t']);
    let colon = line.strip_suffix(value).is_some_and(|head| head.ends_with(':'));
    let exact = key == written && spaced && colon && !indented;
    Some(Entry { key: key.to_owned(), line: number, lines: vec![value], exact })
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    if let Some(quote) = line.chars().next().filter(|first| matches!(first, '"' | '\'')) {
        let (key, rest) = line.strip_prefix(quote)?.split_once(quote)?;
        return Some((key, rest.trim_start().strip_prefix(':')?));
    }
    if let Some((key, value)) = line.split_once([':', '：'])
        && KNOWN_KEYS.contains(&canonical(key.trim_end()))
    {
        return Some((key.trim_end(), value));
    }
    let ends_key = |&(at, _): &(usize, &str)| {
        line.get(at + 1..).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
    };
    let (at, _) = line.match_indices(':').find(ends_key)?;
    let (key, value) = (line.get(..at)?.trim_end(), line.get(at + 1..)?);
    let named = key.starts_with(|c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '.'));
    (named || key == "<<").then_some((key, value))
}

/// How many of the following lines lie inside a quote or bracket that `value` leaves open.
fn enclosed_lines(value: &str, following: &[&str]) -> usize {
    let (open, close) = match value.trim_start().chars().next() {
        Some(quote @ ('"' | '\'')) => (quote, quote),
        Some('[') => ('[', ']'),
        Some('{') => ('{', '}'),
        _ => return 0,
    };
    let count = |line: &str, mark: char| line.matches(mark).count();
    let (mut opened, mut closed) = (count(value, open), count(value, close));
    let balanced = |opened: usize, closed: usize| {
        if open == close { opened.is_multiple_of(2) } else { opened <= closed }
    };
    if balanced(opened, closed) || (opened > 1 && open == close && value.trim().ends_with(close)) {
        return 0;
    }
    for (index, line) in following.iter().enumerate() {
        opened += count(line, open);
        closed += count(line, close);
        if balanced(opened, closed) {
            return if line.trim_end().ends_with(close) { index + 1 } else { 0 };
        }
    }
    0
}
