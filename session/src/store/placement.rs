//! Giving each draft of a batch its branch and parent, so that the log folds in one pass.

use std::collections::BTreeMap;

use super::ids::{self, MAIN};
use super::progress::Progress;
use super::tree::Tree;
use super::{BranchName, Draft, Result, SessionError, SessionId, kind};

/// `first` is the `seq` that the first draft will get; `stored` folds a path of the log so far.
pub(super) fn place(
    id: &SessionId,
    drafts: &mut [Draft],
    first: u64,
    tree: &Tree,
    stored: impl Fn(u64) -> Result<Progress>,
) -> Result<()> {
    let mut current = tree.about.current.clone();
    let mut moved: BTreeMap<String, u64> = BTreeMap::new();
    // The fold at each draft so far. Only a batch that jumps within itself needs any.
    let mut folds: Vec<Progress> = Vec::new();

    for (index, seq) in (0..drafts.len()).zip(first..) {
        let (placed, rest) = drafts.split_at_mut(index);
        let Some(draft) = rest.first_mut() else { break };
        let head_of = |name: &str| {
            moved.get(name).copied().or_else(|| tree.branches.get(name).map(|tip| tip.head))
        };
        let branch = draft.host.branch.take().unwrap_or_else(|| current.clone());
        let head = head_of(&branch);
        if head.is_none() {
            ids::check("branch name", &branch, BranchName::MAX_BYTES)?;
        }
        let parent = draft.parent.or(head).or_else(|| head_of(&current)).unwrap_or(0);
        if parent >= seq {
            return Err(SessionError::NoSuchEvent { id: id.clone(), seq: parent, head: seq - 1 });
        }

        draft.host.base = None;
        if head != Some(parent) {
            let fold_at = |seq: u64, folds: &[Progress]| match seq.checked_sub(first) {
                Some(index) => Ok(folds.get(index as usize).cloned().unwrap_or_default()),
                None => stored(seq),
            };
            let needed = (parent + 1).saturating_sub(first) as usize;
            for earlier in placed.iter().take(needed).skip(folds.len()) {
                let mut fold = fold_at(earlier.parent.unwrap_or(0), &folds)?;
                fold.apply(&earlier.kind, &earlier.data, &earlier.host);
                folds.push(fold);
            }
            let base = fold_at(parent, &folds)?;
            draft.host.base = (base != Progress::default()).then(|| Box::new(base));
        }
        if draft.kind == kind::BRANCH_SWITCHED {
            current.clone_from(&branch);
        }
        draft.parent = Some(parent);
        draft.host.branch = (branch != MAIN).then(|| branch.clone());
        moved.insert(branch, seq);
    }
    Ok(())
}
