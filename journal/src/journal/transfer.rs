//! Moving a log to another storage, byte for byte.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use super::{Fold, Frozen, Journal};
use crate::error::Result;
use crate::lines::read_fully;
use crate::storage::{CHECKPOINT, DAMAGE};
use crate::{JournalError, MAX_LINE_BYTES, Verification};

impl<F: Fold> Frozen<'_, F> {
    /// Copies the log and its notes to `target`, reads the copy back and verifies it, and then,
    /// unless `keep`, removes the original. An equal log that is there already counts as the copy.
    pub fn transfer(mut self, target: &Journal<F>, keep: bool) -> Result<Verification> {
        let (source, bytes) = (self.journal(), self.0.lock.extent().bytes);
        let mut notes = Vec::new();
        for name in source.0.log.notes()? {
            notes.extend(source.0.log.note(&name)?.map(|bytes| (name, bytes)));
        }
        let location = target.0.log.location();
        // If both name one log, this finds it locked by us, before anything is removed.
        let was_there = match target.freeze(Duration::from_secs(1)) {
            Ok(_) => true,
            Err(JournalError::Missing { .. }) => false,
            Err(error) => return Err(error),
        };
        if !was_there {
            let mut staged = target.0.storage.stage(&target.0.name)?;
            let mut lines = BufReader::with_capacity(256 << 10, source.window(0..bytes));
            let mut line = Vec::new();
            loop {
                line.clear();
                let mut bounded = lines.by_ref().take(MAX_LINE_BYTES as u64 + 1);
                if bounded.read_until(b'\n', &mut line).map_err(JournalError::stream)? == 0 {
                    break;
                }
                staged.append(&line)?;
            }
            staged.publish(
                &notes.iter().map(|(name, bytes)| (&**name, &**bytes)).collect::<Vec<_>>(),
            )?;
        }
        if !source.has_same_lines(target, bytes)? {
            return Err(match was_there {
                true => JournalError::Exists { location },
                false => JournalError::BadCopy { location },
            });
        }
        // An earlier copy may lack a later seal or hold.
        for (name, bytes) in notes.iter().filter(|(name, _)| name != CHECKPOINT && name != DAMAGE) {
            if target.0.log.note(name)?.as_ref() != Some(bytes) {
                target.0.log.set_note(name, Some(bytes))?;
            }
        }
        let verification = target.verify()?;
        if !keep {
            self.0.lock.erase(None)?;
        }
        Ok(verification)
    }
}

impl<F: Fold> Journal<F> {
    fn has_same_lines(&self, other: &Self, bytes: u64) -> Result<bool> {
        let size = bytes.clamp(1, 1 << 20) as usize;
        let (mut ours, mut theirs) = (vec![0; size], vec![0; size]);
        for offset in (0..bytes).step_by(size) {
            let read = read_fully(&*self.0.log, offset, &mut ours)?;
            if read != read_fully(&*other.0.log, offset, &mut theirs)?
                || ours[..read] != theirs[..read]
            {
                return Ok(false);
            }
        }
        Ok(other.0.log.extent()?.bytes == bytes)
    }
}
