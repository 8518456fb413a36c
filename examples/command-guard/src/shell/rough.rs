//! The fallback for text that the parser does not take: another shell's syntax, a typing error, or
//! a script past the limits. A shell runs the lines before an error, so they are still judged.

use super::Shell;
use crate::policy::Judged;
use crate::text::{is_name, is_one_of};

/// No program takes its meaning from a word later than this.
const MOST_WORDS: usize = 4096;
const KEYWORDS: &str = "if then elif else while until do ! and or not begin";

impl Shell<'_> {
    /// Takes every stretch between two operators for a command, ignoring quotes.
    pub(super) fn roughly(&mut self, text: &str) -> Judged {
        let is_operator = |byte: &u8| b";&|\n()`".contains(byte);
        for stretch in text.as_bytes().split(is_operator).filter(|stretch| stretch.len() > 1) {
            let stretch = str::from_utf8(stretch).unwrap_or_default();
            let mut pieces = stretch.split('>');
            let words = self.rough_words(pieces.next().unwrap_or_default());
            self.spend(16)?;
            self.run(&words, "")?;
            for target in pieces.filter_map(|piece| piece.split_ascii_whitespace().next()) {
                self.write(&self.rough_word(target), "", true)?;
            }
        }
        Ok(())
    }

    fn rough_words(&self, stretch: &str) -> Vec<String> {
        let is_prefix = |word: &&str| {
            word.starts_with('{')
                || is_one_of(word, KEYWORDS)
                || word.split_once('=').is_some_and(|(name, _)| is_name(name))
        };
        let words = stretch.split_ascii_whitespace().take_while(|word| !word.starts_with('#'));
        words.skip_while(is_prefix).take(MOST_WORDS).map(|word| self.rough_word(word)).collect()
    }

    fn rough_word(&self, word: &str) -> String {
        let word = word.get(..MOST_WORDS).unwrap_or(word).replace(['"', '\'', '\\', '{', '}'], "");
        let word = word.strip_prefix("$HOME").map(|rest| ["~", rest].concat()).unwrap_or(word);
        self.policy.places.with_home(&word)
    }
}
