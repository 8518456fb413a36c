//! The index as JSON values under text keys, with the edits of a change in progress laid over it.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::index::{Edit, Index, Root};
use crate::{Error, Result};

/// Keys with their new values; `None` removes one.
pub(crate) type Edits = BTreeMap<String, Option<Box<RawValue>>>;

/// Edits are written out when they pass this size, so a change of any size fits in memory.
const PENDING_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub(crate) struct Table {
    index: Index,
    edits: Edits,
    bytes: usize,
    /// What each recent edit replaced in `edits`, so that a failed step can be taken back.
    trail: Vec<(String, Option<Option<Box<RawValue>>>)>,
}

pub(crate) fn unreadable(what: &str, error: impl std::fmt::Display) -> Error {
    let fix = "if a newer Hookwell wrote it, upgrade; otherwise restore the registry from a backup";
    Error::damaged(format!("the registry's record {what:?}"), error, fix)
}

fn parse<T: DeserializeOwned>(key: &str, json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| unreadable(key, error))
}

impl Table {
    pub fn open(folder: &Path, root: Root) -> Result<Self> {
        Ok(Self {
            index: Index::open(folder, root)?,
            edits: Edits::new(),
            bytes: 0,
            trail: Vec::new(),
        })
    }

    pub fn root(&self) -> Root {
        self.index.root()
    }

    pub fn verify(&self) -> Result<()> {
        self.index.verify()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.edits.get(key) {
            Some(edit) => edit.as_ref().map(|json| parse(key, json.get().as_bytes())).transpose(),
            None => self.index.get(key.as_bytes(), |json| parse(key, json)),
        }
    }

    /// Visits, in order, what follows `prefix` in each key that has it, and that key's value.
    pub fn scan<T: DeserializeOwned>(
        &self,
        prefix: &str,
        mut visit: impl FnMut(&str, T) -> Result<()>,
    ) -> Result<()> {
        self.scan_raw(prefix, |key, json| {
            visit(key.strip_prefix(prefix).unwrap_or(key), parse(key, json)?)
        })
    }

    pub fn scan_raw(
        &self,
        prefix: &str,
        mut visit: impl FnMut(&str, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let edits = self.edits.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let mut edits = edits
            .take_while(|(key, _)| key.starts_with(prefix))
            .filter_map(|(key, json)| Some((key.as_str(), json.as_ref()?.get().as_bytes())))
            .peekable();
        self.index.scan(prefix.as_bytes(), &mut |key, json| {
            let key = str::from_utf8(key).map_err(|error| unreadable(prefix, error))?;
            while let Some((earlier, json)) = edits.next_if(|edit| edit.0 < key) {
                visit(earlier, json)?;
            }
            if self.edits.contains_key(key) { Ok(()) } else { visit(key, json) }
        })?;
        edits.try_for_each(|(key, json)| visit(key, json))
    }

    pub fn put(&mut self, key: String, value: &impl Serialize) -> Result<()> {
        let json =
            serde_json::value::to_raw_value(value).map_err(|error| unreadable(&key, error))?;
        self.edit(key, Some(json));
        Ok(())
    }

    pub fn remove(&mut self, key: String) {
        self.edit(key, None);
    }

    pub fn edit(&mut self, key: String, json: Option<Box<RawValue>>) {
        self.bytes += key.len() + json.as_ref().map_or(0, |json| json.get().len());
        let before = self.edits.insert(key.clone(), json);
        self.trail.push((key, before));
    }

    /// A point that [`Self::take_back`] can return to, until the next [`Self::flush`].
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn take_back(&mut self, mark: usize) {
        for (key, before) in self.trail.drain(mark..).rev() {
            match before {
                Some(json) => self.edits.insert(key, json),
                None => self.edits.remove(&key),
            };
        }
    }

    pub fn is_edited(&self) -> bool {
        !self.edits.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes > PENDING_BYTES
    }

    /// Writes the edits into the index, and hands them over for the journal.
    pub fn flush(&mut self) -> Result<Edits> {
        let edits = self
            .edits
            .iter()
            .map(|(key, json)| (key.as_bytes(), json.as_ref().map(|it| it.get().as_bytes())));
        self.index.apply(&edits.collect::<Vec<Edit<'_>>>())?;
        self.trail.clear();
        self.bytes = 0;
        Ok(std::mem::take(&mut self.edits))
    }

    /// The same entries in the next file, without the nodes that nothing reaches.
    pub fn compacted(&self, folder: &Path) -> Result<Self> {
        let mut next = Self::open(folder, Root { file: self.root().file + 1, ..Root::default() })?;
        self.scan_raw("", |key, json| {
            next.edit(key.into(), Some(parse(key, json)?));
            if next.is_full() { next.flush().map(drop) } else { Ok(()) }
        })?;
        next.flush()?;
        Ok(next)
    }
}
