//! Legal holds.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::check;
use super::{Result, SessionError, SessionId, Sessions, WAIT};

pub(super) const HOLD: &str = "hold";
const FORMAT: u64 = 1;

/// A legal hold: while it stands, neither `erase` nor `prune` removes the session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Hold {
    format: u64,
    /// Who placed it.
    pub by: String,
    /// Why.
    pub reason: String,
    /// When.
    pub since: Timestamp,
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "placed by {} at {:.0}: {}", self.by, self.since, self.reason)
    }
}

impl Sessions {
    /// Places a legal hold, also on a damaged session. One that stands already is kept.
    pub fn hold(&self, id: &SessionId, by: &str, reason: &str) -> Result<Hold> {
        check("name", by, 256)?;
        check("reason", reason, 4096)?;
        let journal = self.stored(id)?;
        let mut frozen = journal.freeze(WAIT).map_err(SessionError::of(id))?;
        if let Some(hold) = self.hold_on(id)? {
            return Ok(hold);
        }
        let hold =
            Hold { format: FORMAT, by: by.into(), reason: reason.into(), since: Timestamp::now() };
        frozen.set_note(HOLD, Some(&serde_json::to_vec(&hold)?))?;
        Ok(hold)
    }

    /// Lifts a legal hold, and gives it.
    pub fn release(&self, id: &SessionId) -> Result<Option<Hold>> {
        let journal = self.stored(id)?;
        let mut frozen = journal.freeze(WAIT).map_err(SessionError::of(id))?;
        let hold = self.hold_on(id)?;
        if hold.is_some() {
            frozen.set_note(HOLD, None)?;
        }
        Ok(hold)
    }

    /// The legal hold on a session. One that cannot be read still holds.
    pub fn hold_on(&self, id: &SessionId) -> Result<Option<Hold>> {
        let note = self.journal(id).log().note(HOLD)?;
        Ok(note.map(|note| serde_json::from_slice(&note).unwrap_or_default()))
    }

    pub(super) fn refuse_if_held(&self, id: &SessionId) -> Result<()> {
        match self.hold_on(id)? {
            Some(hold) => Err(SessionError::Held { id: id.clone(), hold: Box::new(hold) }),
            None => Ok(()),
        }
    }
}
