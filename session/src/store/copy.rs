//! New sessions from old ones. Both kinds keep every event's `seq`, so that records which name
//! other records (compactions, pins, causes) stay true.

use std::fmt;

use hookwell_journal::{Frozen, Status, Verification};
use serde::Serialize;
use serde_json::json;

use super::placement::place;
use super::sessions::ALIAS;
use super::tree::{Labelled, Tree};
use super::{
    At, Changes, Draft, Origin, OriginKind, Record, Result, Session, SessionError, SessionId,
    Sessions, WAIT, kind,
};

/// What [`Sessions::recover`] did. It displays as a sentence for the user.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Recovery {
    /// The damaged session, which is kept as it was.
    pub from: SessionId,
    /// The new session.
    pub session: SessionId,
    /// What was wrong, and how many lines were good.
    pub verification: Verification,
    /// Whether the old id now opens the new session.
    pub alias: bool,
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, session, verification, .. } = self;
        let kept = verification.events.saturating_sub(1);
        write!(f, "The log of session \"{from}\" is {verification}. It is kept as it is; ")?;
        write!(f, "its {kept} verified events go on as session \"{session}\"")?;
        f.write_str(if self.alias { ", which the old id now opens." } else { "." })
    }
}

impl Sessions {
    /// Copies the path to `at` into an independent session, with its state and labels.
    /// Without `new`, the id is the origin's with `.fork` and perhaps a number.
    pub fn fork(
        &self,
        id: &SessionId,
        at: impl Into<At>,
        new: Option<&SessionId>,
    ) -> Result<Session> {
        let source = self.open(id)?;
        let id = source.id();
        let verification = Box::new(self.verify(id)?);
        if !verification.status.passes() {
            return Err(SessionError::Damaged { id: id.clone(), verification });
        }
        let seq = source.resolve(at)?;
        let path = source.seqs_to(seq)?;
        let is_on_path = |seq: u64| path.binary_search(&seq).is_ok();
        let hash = source.path_back(seq)?.next().transpose()?.map(|record| record.hash);
        let origin = Origin { kind: OriginKind::Fork, session: id.clone(), seq, hash };

        let new = self.free_id(new, id, "fork")?;
        self.build(&new, Some(origin.clone()), |log| {
            let mut last = 0;
            for record in source.records(Some(0))?.take(seq as usize) {
                let record = record?;
                let is_kept = is_on_path(record.seq)
                    && match record.kind.as_str() {
                        kind::GAP | kind::BRANCH_DELETED => false,
                        kind::LABELLED => {
                            record.parse_data().is_ok_and(|Labelled { seq, .. }| is_on_path(seq))
                        }
                        _ => true,
                    };
                if !is_kept {
                    log.push(Draft::of(kind::GAP, json!({})).after(0).at(record.time).entry())?;
                    continue;
                }
                let mut draft = again(record).after(last);
                (draft.host.branch, draft.host.base) = (None, None);
                draft.host.shared = Changes::default();
                last = log.push(draft.entry())?.seq;
            }
            last = log.push(Draft::json(kind::FORKED, &origin)?.after(last).entry())?.seq;
            // A label may have been put on the path from another branch, or after the fork point.
            for label in source.labels()? {
                if is_on_path(label.seq) && log.fold().labels.get(&label.seq) != Some(&label.label)
                {
                    last = log.push(Draft::label(label.seq, label.label).after(last).entry())?.seq;
                }
            }
            Ok(())
        })?;
        self.open(&new)
    }

    /// Starts a session from the verified part of a damaged one, with all its branches and state.
    /// Without `new`, the id is the old one with `.recovered` and perhaps a number. With `alias`,
    /// the old id opens the new session from now on.
    pub fn recover(
        &self,
        id: &SessionId,
        new: Option<&SessionId>,
        alias: bool,
    ) -> Result<Recovery> {
        let id = self.open(id)?.id().clone();
        let verification = self.verify(&id)?;
        if verification.status.passes() {
            return Err(SessionError::Intact { id });
        }
        let journal = self.journal(&id);
        let frozen = journal.freeze(WAIT).map_err(SessionError::of(&id))?;
        self.copy_verified(&id, frozen, verification, new, alias)
    }

    /// `None` if the log is worse than torn, or another process got there first.
    pub(super) fn recover_as_alias(&self, id: &SessionId) -> Result<Option<Recovery>> {
        let verification = self.verify(id)?;
        let journal = self.journal(id);
        let frozen = journal.freeze(WAIT).map_err(SessionError::of(id))?;
        if verification.status != Status::Torn || self.alias_of(id)?.is_some() {
            return Ok(None);
        }
        self.copy_verified(id, frozen, verification, None, true).map(Some)
    }

    /// The old log stays frozen throughout, so that erasing it cannot miss this copy.
    fn copy_verified(
        &self,
        id: &SessionId,
        mut frozen: Frozen<'_, Tree>,
        verification: Verification,
        new: Option<&SessionId>,
        alias: bool,
    ) -> Result<Recovery> {
        let seq = verification.events.saturating_sub(1);
        let origin = Origin { kind: OriginKind::Recovery, session: id.clone(), seq, hash: None };
        let new = self.free_id(new, id, "recovered")?;
        self.build(&new, Some(origin), |log| {
            let mut hash = None;
            for record in frozen.journal().verified_part(&verification) {
                let record = record.map_err(SessionError::of(id))?;
                hash = Some(record.hash);
                if record.seq > 0 {
                    log.push(again(record).entry())?;
                }
            }
            let Verification { status, line, problem, .. } = &verification;
            let data = json!({
                "session": id, "seq": seq, "hash": hash,
                "status": status, "line": line, "problem": problem,
            });
            let mut last = [Draft::of(kind::RECOVERED, data)];
            place(&new, &mut last, log.next_seq(), log.fold(), |_| Ok(Default::default()))?;
            Ok(log.push(last[0].entry()).map(drop)?)
        })?;
        if alias {
            frozen.set_note(ALIAS, Some(&serde_json::to_vec(&new)?))?;
        }
        Ok(Recovery { from: id.clone(), session: new, verification, alias })
    }

    fn free_id(
        &self,
        chosen: Option<&SessionId>,
        old: &SessionId,
        suffix: &str,
    ) -> Result<SessionId> {
        if let Some(id) = chosen {
            return if self.exists(id)? {
                Err(SessionError::Exists { id: id.clone() })
            } else {
                Ok(id.clone())
            };
        }
        let stem = &old.as_str()[..old.as_str().floor_char_boundary(SessionId::MAX_BYTES - 32)];
        let mut id = SessionId::new(format!("{stem}.{suffix}"))?;
        let mut number = 1;
        while self.exists(&id)? {
            number += 1;
            id = SessionId::new(format!("{stem}.{suffix}-{number}"))?;
        }
        Ok(id)
    }
}

/// The draft that would write `record` again.
fn again(record: Record) -> Draft {
    let Record { kind, data, host, parent, time, .. } = record;
    Draft { kind, data, host, parent, time: Some(time) }
}
