//! Which sessions go together when one is removed.

use std::collections::{BTreeMap, BTreeSet};

use super::{Erasure, OriginKind, SessionId, Summary};

/// Who was copied from whom.
pub(super) struct Family<'a> {
    pub all: BTreeMap<&'a SessionId, &'a Summary>,
    copies: BTreeMap<&'a SessionId, Vec<&'a Summary>>,
}

impl<'a> Family<'a> {
    pub fn of(sessions: &'a [Summary]) -> Self {
        let mut copies: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for session in sessions {
            if let Some(origin) = &session.origin {
                copies.entry(&origin.session).or_default().push(session);
            }
        }
        Self { all: sessions.iter().map(|session| (&session.id, session)).collect(), copies }
    }

    /// `roots` and all that was copied from them, each after its origin.
    pub fn below(&self, roots: Vec<&'a SessionId>, with_forks: bool) -> Vec<&'a SessionId> {
        let mut seen: BTreeSet<_> = roots.iter().copied().collect();
        let (mut found, mut next) = (roots, 0);
        while let Some(&id) = found.get(next) {
            let copies = self.copies.get(id).into_iter().flatten();
            let copies = copies.filter(|copy| with_forks || recovered_from(copy).is_some());
            found.extend(copies.map(|copy| &copy.id).filter(|id| seen.insert(*id)));
            next += 1;
        }
        found
    }

    /// A session that goes on under an alias is one session with the logs before it.
    pub fn first_of(&self, id: &'a SessionId) -> &'a SessionId {
        let earlier = |id: &&'a SessionId| {
            let origin = self.all.get(recovered_from(self.all.get(*id)?)?)?;
            (origin.alias.as_ref() == Some(*id)).then_some(&origin.id)
        };
        std::iter::successors(Some(id), earlier).take(self.all.len() + 1).last().unwrap_or(id)
    }

    pub fn report(&self, erased: Vec<&'a SessionId>, dry_run: bool) -> Erasure {
        let gone: BTreeSet<_> = erased.iter().copied().collect();
        let sources = erased.iter().filter_map(|id| recovered_from(self.all.get(id)?));
        let mut forks: BTreeSet<_> = sources.filter(|id| self.all.contains_key(id)).collect();
        forks.extend(self.below(erased.clone(), true));
        let forks = forks.difference(&gone).copied().cloned().collect();
        Erasure { erased: erased.into_iter().cloned().collect(), forks, dry_run }
    }
}

fn recovered_from(session: &Summary) -> Option<&SessionId> {
    let origin = session.origin.as_ref()?;
    (origin.kind == OriginKind::Recovery).then_some(&origin.session)
}
