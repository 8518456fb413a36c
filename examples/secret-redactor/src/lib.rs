//! Removes tokens, private keys and passwords from a tool's output before the model sees it. It
//! knows shapes, not values; the session's log keeps the output as the runtime sent it.

use std::ops::Range;

use hookwell_guest::{Action, Context, Event, Extension, Result, Value};

const MARK: &str = "[redacted]";
const PREFIXES: [&str; 20] = [
    "AKIA",
    "ASIA",
    "AIza",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_live_",
    "rk_live_",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "npm_",
    "pypi-",
    "hf_",
    "SG.",
    "eyJ",
];
const SECRET_NAMES: [&str; 7] =
    ["SECRET", "TOKEN", "PASSWORD", "PASSWD", "API_KEY", "SECRET_KEY", "ACCESS_KEY"];
const SHORTEST_TOKEN: usize = 20;
const SHORTEST_VALUE: usize = 6;

struct SecretRedactor;

impl Extension for SecretRedactor {
    fn gate(event: &Event, context: &Context) -> Result<Vec<Action>> {
        let prefixes: Vec<_> =
            PREFIXES.into_iter().chain(context.setting_list("prefixes")).collect();
        let mut data = event.data.clone();
        let count = data.get_mut("output").map_or(0, |output| redact(output, &prefixes));
        if count == 0 {
            return Ok(Vec::new());
        }
        let tool = event.tool().unwrap_or("a tool");
        Ok(vec![
            Action::modify(data),
            Action::notify(format!("Redacted {count} in the output of {tool}.")),
        ])
    }
}

/// Gives the number of secrets removed.
fn redact(value: &mut Value, prefixes: &[&str]) -> usize {
    match value {
        Value::Array(items) => items.iter_mut().map(|item| redact(item, prefixes)).sum(),
        Value::Object(members) => members.values_mut().map(|item| redact(item, prefixes)).sum(),
        Value::String(text) => redact_text(text, prefixes),
        _ => 0,
    }
}

fn redact_text(text: &mut String, prefixes: &[&str]) -> usize {
    let (mut redacted, mut copied, mut count) = (String::new(), 0, 0);
    let mut at = 0;
    while let Some(start) = text.as_bytes()[at..].iter().position(is_word_byte) {
        let start = at + start;
        at = start + text.as_bytes()[start..].iter().take_while(|byte| is_word_byte(byte)).count();
        if let Some(secret) = secret_at(text, start..at, prefixes) {
            redacted.extend([&text[copied..secret.start], MARK]);
            (copied, at, count) = (secret.end, secret.end, count + 1);
        }
    }
    if count > 0 {
        *text = redacted + &text[copied..];
    }
    count
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// The secret that the word at `place` is, or introduces.
fn secret_at(text: &str, place: Range<usize>, prefixes: &[&str]) -> Option<Range<usize>> {
    let (word, after) = (&text[place.clone()], &text[place.end..]);
    // Names such as `sk-learn-pipeline-notes` have no digits.
    let is_token = word.len() >= SHORTEST_TOKEN
        && word.contains(|c: char| c.is_ascii_digit())
        && prefixes.iter().any(|prefix| word.starts_with(prefix));
    if is_token {
        return Some(place.start..place.start + word.trim_end_matches('.').len());
    }
    let found = match after.as_bytes().first()? {
        b' ' if word.ends_with("-----BEGIN") => private_key(after)?,
        b' ' if word == "Bearer" => {
            value(after, 1).filter(|value| value.len() >= SHORTEST_TOKEN)?
        }
        b':' if after.starts_with("://") => url_password(after)?,
        b'=' if SECRET_NAMES.iter().any(|name| word.ends_with(name)) => value(after, 1)?,
        _ => return None,
    };
    Some(place.end + found.start..place.end + found.end)
}

/// The body of a PEM private key, to its end or that of a cut-off text.
fn private_key(text: &str) -> Option<Range<usize>> {
    let start = text.as_bytes().windows(5).take(40).position(|five| five == b"-----")? + 5;
    let length = || text[start..].find("-----END").unwrap_or(text.len() - start);
    text[..start].contains("PRIVATE KEY").then(|| start..start + length())
}

fn url_password(text: &str) -> Option<Range<usize>> {
    let authority = text[3..].split(|c: char| c == '/' || c.is_whitespace()).next()?;
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    let start = 3 + user.len() + 1;
    (!password.is_empty() && !password.starts_with('$')).then_some(start..start + password.len())
}

/// The value that starts at `start`, unless it is short or refers to another.
fn value(text: &str, start: usize) -> Option<Range<usize>> {
    let quote = text[start..].chars().next().filter(|c| matches!(c, '"' | '\''));
    let start = start + usize::from(quote.is_some());
    if text[start..].starts_with(['$', '<', '{', '[', '=']) {
        return None;
    }
    let ends = |c: char| match quote {
        Some(quote) => c == quote || c == '\n',
        None => c.is_whitespace() || matches!(c, '"' | '\''),
    };
    let length = text[start..].find(ends).unwrap_or(text.len() - start);
    (length >= SHORTEST_VALUE).then_some(start..start + length)
}

hookwell_guest::export!(SecretRedactor);
