//! Freeing the files that nothing refers to.

use std::collections::HashSet;

use serde::Serialize;

use crate::state::{Stored, key};
use crate::{Action, Change, Digest, Effect, Error, PackageId, Registry, Result};

/// What [`Registry::gc`] freed, or under `dry_run` would free.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Collected {
    /// The versions whose files went. Their numbers stay taken.
    pub versions: Vec<PackageId>,
    /// How many files, a killed change's leftovers included.
    pub files: usize,
    /// Their size together.
    pub bytes: u64,
    /// Whether nothing was removed.
    pub dry_run: bool,
}

impl Registry {
    /// Frees each version that is not enabled, held, bundled or `in_use` by a session, and that no
    /// generation has had; with `generations`, none of the last so many.
    pub fn gc(
        &self,
        in_use: &HashSet<Digest>,
        generations: Option<u64>,
        change: &Change,
    ) -> Result<Collected> {
        let mut batch = self.batch(change)?;
        let oldest = generations.map_or(0, |count| (batch.generation() + 1).saturating_sub(count));
        let (mut unused, mut kept) = (Vec::new(), HashSet::new());
        batch.state.each_version(|id, stored| {
            let is_kept = stored.held
                || stored.bundled
                || in_use.contains(&stored.digest)
                || stored.last_used.is_some_and(|generation| generation >= oldest)
                || batch.state.active(&id.name)?.as_ref() == Some(&id.version);
            if !stored.collected && is_kept {
                // If a listing cannot be read, nobody can tell which files are still needed.
                kept.extend(batch.load(&stored.digest)?.files().iter().map(|file| file.digest));
                kept.insert(stored.digest);
            } else if !stored.collected {
                unused.push(id);
            }
            Ok(())
        })?;
        for id in &unused {
            batch.step(|batch| {
                let stored = Stored { collected: true, ..batch.state.stored(id)? };
                batch.record(Effect::at(Action::Collect, id, stored.digest));
                batch.state.table.put(key::version(id), &stored)
            })?;
        }
        let files = self.0.blobs.all_but(&kept)?;
        // The journal says that they are gone before they go, so a kill leaves only spare files.
        batch.commit_then(|| {
            files.iter().try_for_each(|(path, _)| {
                std::fs::remove_file(path).map_err(Error::io("remove", path))
            })
        })?;
        let bytes = files.iter().map(|(_, size)| size).sum();
        Ok(Collected { versions: unused, files: files.len(), bytes, dry_run: change.dry_run })
    }
}
