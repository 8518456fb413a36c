//! What must hold of each parser, the guard and the sandbox, whatever the input.
//!
//! `scripts/fuzz` searches for inputs that break a [`Target`], guided by coverage. The end-to-end
//! tests give the same targets their kept inputs, and seeded mutations of those.

mod home;
mod mutate;
mod saved;
mod targets;

use std::fs;
use std::path::{Path, PathBuf};

pub use mutate::mutated;
pub use targets::TARGETS;

/// Tries one input, and tells whether the product accepted it. It panics on a finding.
pub type Check = Box<dyn FnMut(&[u8]) -> bool>;

/// One thing to fuzz.
pub struct Target {
    /// Also the name of its folder in `fuzz/inputs`.
    pub name: &'static str,
    /// The longest input worth trying.
    pub most_bytes: usize,
    /// Sets up whatever the inputs share, in a temporary folder.
    pub start: fn() -> Check,
    /// Files of the checkout that are inputs too.
    borrowed: &'static [&'static str],
    /// Split at white space; `␣` is a space and `␤` a line feed.
    words: &'static str,
}

/// What tends to sit at the edge of any parser's cases.
const COMMON_WORDS: &str = "\" ' \\ \\ud83d \\ude00 \\u0000 \0 ␤ \u{feff} \u{2028} 界 😀 [ ] { } : , \
    -1 0 1e999 9007199254740992 9223372036854775807 18446744073709551615 null true \"\" [] {} ../";

impl Target {
    /// The target of that name.
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().find(|target| target.name == name)
    }

    /// Where a search starts, and what earlier ones found.
    pub fn inputs(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let kept = fs::read_dir(checkout("fuzz/inputs").join(self.name)).unwrap();
        let mut paths: Vec<_> = kept.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.extend(self.borrowed.iter().map(|path| checkout(path)));
        paths.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    /// Pieces for a mutation to insert.
    pub fn words(&self) -> Vec<String> {
        let words = [self.words, COMMON_WORDS].into_iter().flat_map(str::split_ascii_whitespace);
        words.map(|word| word.replace('␣', " ").replace('␤', "\n")).collect()
    }
}

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}
