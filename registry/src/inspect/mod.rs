//! Looking at the registry. Each report serializes as the `--json` output of its command.

mod catalog;
mod diff;
mod history;
mod verify;

pub use catalog::{Listed, Shown, ShownVersion, Signer};
pub use diff::{Diff, FieldChange, FileChange, FileStatus, SetChange};
pub use history::HistoryEntry;
pub use verify::Audit;
