//! The journal crate through its public API.

#[macro_use]
#[path = "../../../tests/boundary.rs"]
mod boundary;

mod failing;
mod format;
mod integrity;
mod platform;
mod reading;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hookwell_journal::storage::{Durability, Files};
use hookwell_journal::{Entry, Fold, Identity, Journal, JournalError, NewEntry, SealKey, Status};
use serde_json::value::RawValue;

const WAIT: Duration = Duration::from_secs(60);

/// The total length of all `data`.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
struct Total(usize);

impl Fold for Total {
    const VERSION: u32 = 1;
    type Host = serde_json::Value;

    fn apply(&mut self, entry: &Entry<Self::Host>) {
        self.0 += entry.data.get().len();
    }
}

struct Place(tempfile::TempDir);

impl Place {
    /// A sealed log of `lines` lines, each with about `bytes` of data.
    fn with(lines: usize, bytes: usize) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        place.create("log", lines, bytes);
        place
    }

    fn create(&self, name: &str, lines: usize, bytes: usize) {
        let (journal, data) = (self.named(name), text(bytes));
        let mut builder = journal.create(NewEntry::new(name, &data)).unwrap();
        for _ in 1..lines {
            builder.push(NewEntry::new("note", &data)).unwrap();
        }
        builder.finish().unwrap();
    }

    fn files(&self) -> Files {
        Files::new(self.0.path(), Durability::Os)
    }

    fn key(&self) -> SealKey {
        SealKey::in_home(self.0.path())
    }

    fn named(&self, name: &str) -> Journal<Total> {
        Journal::new(Arc::new(self.files()), name, Identity::new("t", name), self.key())
    }

    /// As another process would see it.
    fn open(&self) -> Journal<Total> {
        self.named("log")
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("log").join(name)
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.file("log.jsonl")).unwrap()
    }

    fn write(&self, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.file("log.jsonl"), bytes).unwrap();
    }

    fn edit_lines(&self, edit: impl FnOnce(&mut Vec<String>)) {
        let text = String::from_utf8(self.bytes()).unwrap();
        let mut lines = text.split_inclusive('\n').map(str::to_owned).collect();
        edit(&mut lines);
        self.write(lines.concat());
    }

    fn verdict(&self) -> (Status, Option<u64>) {
        let verification = self.open().verify().unwrap();
        (verification.status, verification.line)
    }
}

fn text(bytes: usize) -> Box<RawValue> {
    RawValue::from_string(format!("\"{}\"", "x".repeat(bytes))).unwrap()
}

fn append(journal: &Journal<Total>, bytes: usize) -> Result<u64, JournalError> {
    Ok(journal.lock(WAIT)?.append([NewEntry::new("note", &text(bytes))])?[0].seq)
}
