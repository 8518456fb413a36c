//! Pi's tree of ids, laid onto a session's tree of events and named branches.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::value::RawValue;

use super::Problem;
use super::entry::{Entry, Imported, header_draft};
use crate::{BranchName, Draft, Record, SessionError};

/// The first and last records of one entry. An entry is known by the first; 0 is "before any".
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Span {
    pub first: u64,
    pub last: u64,
}

/// Where the Pi entries of a session are.
#[derive(Debug, Default)]
pub(super) struct Index {
    pub spans: HashMap<String, Span>,
    /// For every `seq`, the last entry on its path.
    nearest: Vec<u64>,
    /// The record that Pi's roots follow.
    root: u64,
    pub has_header: bool,
}

impl Index {
    pub(super) fn of_new_session() -> Self {
        Self { nearest: vec![0], ..Self::default() }
    }

    /// The last record that has been taken in.
    pub(super) fn seen(&self) -> Option<u64> {
        (self.nearest.len() as u64).checked_sub(1)
    }

    pub(super) fn take_in(&mut self, record: &Record) {
        let imported = Imported::of(record);
        self.note(record.parent, imported.map(|imported| imported.id));
    }

    /// `imported` is `Some(None)` for a header.
    fn note(&mut self, parent: Option<u64>, imported: Option<Option<Cow<str>>>) {
        let seq = self.nearest.len() as u64;
        let mut nearest = parent.map_or(0, |parent| self.entry_at(parent));
        match imported {
            Some(Some(id)) => {
                let span =
                    self.spans.entry(id.into_owned()).or_insert(Span { first: seq, last: seq });
                (span.last, nearest) = (seq, span.first);
            }
            Some(None) => {
                self.has_header = true;
                self.root = if nearest == 0 { seq } else { self.root };
            }
            None => {}
        }
        self.nearest.push(nearest);
    }

    fn entry_at(&self, seq: u64) -> u64 {
        self.nearest.get(seq as usize).copied().unwrap_or(0)
    }

    /// The entry with this id, or for `None` the place before the first.
    pub(super) fn span(&self, id: Option<&str>) -> Option<Span> {
        id.map_or(Some(Span { first: 0, last: self.root }), |id| self.spans.get(id).copied())
    }
}

/// Turns entries into drafts that follow their parents.
pub(super) struct Placer<'a> {
    pub drafts: Vec<Draft>,
    index: &'a mut Index,
    heads: HashMap<String, u64>,
    /// The branches whose last Pi entry is each entry.
    tips: HashMap<u64, HashSet<String>>,
    current: String,
    as_events: bool,
}

impl<'a> Placer<'a> {
    pub(super) fn new(
        index: &'a mut Index,
        heads: impl IntoIterator<Item = (String, u64)>,
        current: &str,
        as_events: bool,
    ) -> Self {
        let heads: HashMap<_, _> = heads.into_iter().collect();
        let mut tips: HashMap<_, HashSet<_>> = HashMap::new();
        for (name, &head) in &heads {
            tips.entry(index.entry_at(head)).or_default().insert(name.clone());
        }
        Self { drafts: Vec::new(), index, heads, tips, current: current.to_owned(), as_events }
    }

    pub(super) fn branch_count(&self) -> usize {
        self.heads.len()
    }

    pub(super) fn index(&self) -> &Index {
        self.index
    }

    pub(super) fn header(&mut self, header: &RawValue) {
        let branch = self.current.clone();
        self.add(header_draft(header, self.as_events), &branch, Some(None));
    }

    /// `may_take_current` keeps the current branch free for the entries that must end up on it.
    pub(super) fn place(
        &mut self,
        entry: &Entry,
        may_take_current: bool,
        warnings: &mut Vec<Problem>,
    ) {
        let parent = self.index.span(entry.parent.as_deref()).unwrap_or_else(|| {
            warnings.push(Problem::new(entry.line, entry.orphan_note()));
            self.index.span(None).unwrap_or_default()
        });
        let branch = self.branch_at(parent, may_take_current);
        for draft in
            entry.drafts(self.as_events, |id| self.index.spans.get(id).map(|span| span.first))
        {
            self.add(draft, &branch, Some(Some(entry.id.as_str().into())));
        }
    }

    /// Makes current a branch whose last Pi entry is `leaf`.
    pub(super) fn move_to(&mut self, leaf: Span) -> Result<(), SessionError> {
        let branch = self.branch_at(leaf, true);
        if branch != self.current {
            self.add(Draft::switch(&BranchName::new(&branch)?), &branch, None);
            self.current = branch;
        }
        Ok(())
    }

    /// A branch that already ends in that entry keeps the events that came after it, and with
    /// them its extensions' state. Otherwise a new one starts there.
    fn branch_at(&mut self, entry: Span, may_take_current: bool) -> String {
        let ending_there = self.tips.entry(entry.first).or_default();
        if may_take_current && ending_there.contains(&self.current) {
            return self.current.clone();
        }
        let others = ending_there.iter().filter(|name| **name != self.current);
        if let Some(name) = others.max_by_key(|name| self.heads.get(*name)) {
            return name.clone();
        }
        let mut name = format!("pi-{}", self.index.nearest.len());
        while self.heads.contains_key(&name) {
            name.push('\'');
        }
        ending_there.insert(name.clone());
        self.heads.insert(name.clone(), entry.last);
        name
    }

    fn add(&mut self, draft: Draft, branch: &str, imported: Option<Option<Cow<str>>>) {
        let seq = self.index.nearest.len() as u64;
        let parent = self.heads.insert(branch.to_owned(), seq).unwrap_or(0);
        self.index.note(Some(parent), imported);
        let (was, is) = (self.index.entry_at(parent), self.index.entry_at(seq));
        if was != is {
            let mut ending_there = self.tips.remove(&was).unwrap_or_default();
            ending_there.remove(branch);
            self.tips.extend((!ending_there.is_empty()).then_some((was, ending_there)));
            self.tips.entry(is).or_default().insert(branch.to_owned());
        }
        self.drafts.push(draft.on(branch).after(parent));
    }
}
