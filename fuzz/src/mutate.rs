//! Edits of whole tokens and lines. Most leave JSON or TOML valid, and so get past its reader to
//! our own code, as edits of bytes seldom do.

use std::ops::Range;

use fastrand::Rng;

const VALUES: &str = r#"null true false 0 1 2 3 -1 11 0.5 1e999 4294967296 9007199254740992
    9223372036854775807 18446744073709551615 "" "a" "\ud83d" "é\n" [] [null] [{}] ["a"] {} {"a":{}}"#;

/// One edit of `input`, with pieces of itself or of `words`.
pub fn mutated(input: &[u8], words: &[String], rng: &mut Rng) -> Vec<u8> {
    let tokens = tokens(input);
    let (keys, values): (Vec<_>, Vec<_>) = tokens.iter().cloned().partition(|token| {
        matches!(input[token.end..].trim_ascii_start().first(), Some(b':' | b'='))
    });
    let pick = |rng: &mut Rng, from: &[Range<usize>]| rng.choice(from).cloned().unwrap_or(0..0);
    let (key, value) = (pick(rng, &keys), pick(rng, &values));
    let word = rng.choice(words).map_or("", String::as_str);
    let quoted = format!("{:?}", word.trim_matches(['"', ':']));
    let new_value = match rng.u8(..4) {
        0 => &input[pick(rng, &values)],
        1 => quoted.as_bytes(),
        _ => rng.choice(VALUES.split_whitespace().collect::<Vec<_>>()).unwrap().as_bytes(),
    };
    let other_key = if rng.bool() { &input[pick(rng, &keys)] } else { quoted.as_bytes() };
    let inside = rng.usize(value.start..=value.end);
    let line = line_around(input, value.start);

    let (old, new) = match rng.u8(..12) {
        0..=3 => (value, new_value.to_vec()),
        4 => (key, other_key.to_vec()),
        5 | 6 => (key.start..key.start, [other_key, b":", new_value, b","].concat()),
        7 => (key.start..end_of_member(input, key.end), Vec::new()),
        8 => (inside..inside, word.into()),
        9 => (inside..inside, input[inside..value.end].repeat(rng.usize(1..80))),
        10 => (line, Vec::new()),
        _ => (line.end..line.end, input[line_around(input, key.start)].to_vec()),
    };
    [&input[..old.start], &new, &input[old.end..]].concat()
}

/// Strings with their quotes, and bare words.
fn tokens(input: &[u8]) -> Vec<Range<usize>> {
    let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./".contains(byte);
    let (mut tokens, mut at) = (Vec::new(), 0);
    while at < input.len() {
        let end = match input[at] {
            b'"' => end_of_string(input, at),
            _ => at + input[at..].iter().take_while(|byte| is_bare(byte)).count(),
        };
        tokens.extend((end > at).then_some(at..end));
        at = end.max(at + 1);
    }
    tokens
}

fn end_of_string(input: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while input.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\n')) {
        at += if input[at] == b'\\' { 2 } else { 1 };
    }
    (at + 1).min(input.len())
}

/// Past the comma or line feed that ends the member whose key ends at `at`.
fn end_of_member(input: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    while let Some(byte) = input.get(at) {
        match byte {
            b',' | b'\n' if depth == 0 => return at + 1,
            b'}' | b']' if depth == 0 => break,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at = if *byte == b'"' { end_of_string(input, at) } else { at + 1 };
    }
    at
}

fn line_around(input: &[u8], at: usize) -> Range<usize> {
    let is_break = |byte: &u8| *byte == b'\n';
    let start = input[..at].iter().rposition(is_break).map_or(0, |before| before + 1);
    start..input[at..].iter().position(is_break).map_or(input.len(), |ahead| at + ahead + 1)
}
