//! Ranks names and descriptions against a query, by BM25.
//!
//! One pass over the text counts only the query's terms, so there is no index to keep, to
//! authenticate or to fall behind a rollback.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub(super) const MAX_QUERY_CHARS: usize = 4096;

/// BM25's usual constants.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// A word in the name counts as this many in the description.
const NAME_WEIGHT: f64 = 3.0;
/// What `kube` earns for `kubernetes`, and one Chinese character beside a pair.
const PARTIAL_WEIGHT: f64 = 0.3;
const COMMON_WORDS: [&str; 24] = [
    "a", "an", "and", "are", "do", "for", "from", "how", "i", "in", "is", "it", "me", "my", "of",
    "on", "or", "that", "the", "this", "to", "use", "when", "with",
];

struct Term {
    text: String,
    weight: f64,
}

/// The indexes of the `(name, description)` pairs that match, with their scores, best first.
pub(super) fn rank<'a>(
    query: &str,
    documents: impl Iterator<Item = (&'a str, &'a str)>,
) -> Vec<(usize, f64)> {
    let terms = query_terms(query);
    let as_name = super::document::slug(query);
    let mut holding = vec![0.0; terms.len()];
    let (mut matches, mut count, mut total_length) = (Vec::new(), 0.0, 0.0);
    let mut tally = vec![0.0; terms.len()];
    for (index, (name, description)) in documents.enumerate() {
        let mut length = 0.0;
        for (text, weight) in [(name, NAME_WEIGHT), (description, 1.0)] {
            each_word(&fold(text), |word| {
                length += 1.0;
                add_matches(&terms, word, weight, &mut tally);
            });
        }
        let found = tally.iter_mut().map(std::mem::take).enumerate();
        let found: Vec<(usize, f64)> = found.filter(|&(_, times)| times > 0.0).collect();
        (count, total_length) = (count + 1.0, total_length + length);
        if !found.is_empty() {
            found.iter().for_each(|&(term, _)| holding[term] += 1.0);
            matches.push((index, length, as_name.as_deref() == Some(name), found));
        }
    }
    let rarity = |term: usize| f64::ln_1p((count - holding[term] + 0.5) / (holding[term] + 0.5));
    // More than any description can earn, so that a skill is always first for its own name.
    let exact_bonus: f64 = (0..terms.len()).map(|term| rarity(term) * (SATURATION + 1.0)).sum();
    let score = |(index, length, exact, found): (usize, f64, bool, Vec<(usize, f64)>)| {
        let damping =
            SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length * count / total_length);
        let earned = found.into_iter().map(|(term, times)| {
            terms[term].weight * rarity(term) * times * (SATURATION + 1.0) / (times + damping)
        });
        (index, earned.sum::<f64>() + if exact { exact_bonus } else { 0.0 })
    };
    let mut ranked: Vec<_> = matches.into_iter().map(score).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

/// `terms` is sorted, so only those that start as the word does are compared.
fn add_matches(terms: &[Term], word: &str, weight: f64, tally: &mut [f64]) {
    let (first, stemmed) = (word.chars().next(), stem(word));
    let start = terms.partition_point(|term| term.text.chars().next() < first);
    let near = terms.iter().zip(tally).skip(start);
    for (term, times) in near.take_while(|(term, _)| term.text.chars().next() == first) {
        if term.text == stemmed {
            *times += weight;
        } else if term.text.len() >= 3 && term.text.is_ascii() && word.starts_with(&term.text) {
            *times += weight * PARTIAL_WEIGHT;
        }
    }
}

fn query_terms(query: &str) -> Vec<Term> {
    let mut words = Vec::new();
    each_word(&fold(query), |word| words.push(word.to_owned()));
    if words.iter().any(|word| !COMMON_WORDS.contains(&word.as_str())) {
        words.retain(|word| !COMMON_WORDS.contains(&word.as_str()));
    }
    let term = |word: &String| {
        let single = word.chars().count() == 1 && word.starts_with(is_unspaced);
        Term { text: stem(word).to_owned(), weight: if single { PARTIAL_WEIGHT } else { 1.0 } }
    };
    let mut terms: Vec<_> = words.iter().map(term).collect();
    terms.sort_by(|a, b| a.text.cmp(&b.text));
    terms.dedup_by(|a, b| a.text == b.text);
    terms
}

/// Lower case, without accents or full-width forms.
fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.to_ascii_lowercase().into();
    }
    let accent = |c: &char| ('\u{300}'..='\u{36F}').contains(c);
    text.nfkd().filter(|c| !accent(c)).nfc().flat_map(char::to_lowercase).collect()
}

/// Scripts that put no spaces between words, and Korean, which joins particles to them.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{E00}'..='\u{EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}' | '\u{20000}'..='\u{323AF}')
}

/// Words; and where a script has no spaces, each character and each neighbouring pair.
fn each_word<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    let (mut word, mut previous) = (None, None);
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let unspaced = is_unspaced(c);
        // `c++` and `c#` are not `c`.
        let letter = c.is_alphanumeric()
            || (word.is_some() && matches!(c, '+' | '#') && {
                !text[at + 1..].starts_with(char::is_alphanumeric)
            });
        if !unspaced && (letter || (!c.is_ascii() && is_combining_mark(c))) {
            word = word.or(Some(at));
        } else if let Some(start) = word.take() {
            visit(&text[start..at]);
        }
        if unspaced {
            let end = at + c.len_utf8();
            visit(&text[at..end]);
            previous.into_iter().for_each(|start| visit(&text[start..end]));
        }
        previous = unspaced.then_some(at);
    }
}

/// Drops English inflections, so that `merges`, `merging` and `merge` meet.
fn stem(word: &str) -> &str {
    fn cut<'a>(word: &'a str, endings: &[&str]) -> Option<&'a str> {
        endings.iter().filter_map(|ending| word.strip_suffix(ending)).find(|rest| rest.len() >= 3)
    }
    if word.ends_with("ss") {
        return word;
    }
    let word = cut(word, &["s"]).unwrap_or(word);
    match cut(word, &["ing", "ied", "ed"]) {
        Some(rest) => match rest.as_bytes() {
            [_, _, .., a, b] if a == b && b"bdgmnprt".contains(a) => &rest[..rest.len() - 1],
            _ => cut(rest, &["y"]).unwrap_or(rest),
        },
        None => cut(word, &["ie", "e", "y"]).unwrap_or(word),
    }
}
