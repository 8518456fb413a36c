//! Earlier events of the current branch. Needs the grant `history`.

use crate::raw::{parse, take_text};
use crate::{Event, Refusal, host};

/// An event in the log.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Past {
    /// Its place in the log.
    pub seq: u64,
    /// When it was logged, in RFC 3339.
    pub time: String,
    /// The event.
    pub event: Event,
}

/// The newest `limit` events of these types before the seq `before`, oldest first.
///
/// No `kinds` means every type, and no `before` means the current event.
pub fn read(kinds: &[&str], before: Option<u64>, limit: u32) -> Result<Vec<Past>, Refusal> {
    let kinds: Vec<_> = kinds.iter().map(|&kind| kind.to_owned()).collect();
    let past = |line| {
        let mut line = parse(line).map_err(|error| Refusal::Failed(error.to_string()))?;
        Ok(Past {
            seq: line["seq"].as_u64().unwrap_or_default(),
            time: take_text(&mut line, "time").unwrap_or_default(),
            event: Event::from_value(line),
        })
    };
    host::history(&kinds, before, limit)?.into_iter().map(past).collect()
}
