//! Branches and labels. Each change is a new record; none takes history away.

use serde::Serialize;
use serde_json::json;

use super::ids::{self, MAIN};
use super::tree::MOST_LABEL_BYTES;
use super::{At, BranchName, Draft, Record, Result, Session, SessionError, WAIT, Writer, kind};

/// A named line of a session's tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Branch {
    /// Its name.
    pub name: String,
    /// Its last event.
    pub head: u64,
    /// Whether new events go to it.
    pub current: bool,
}

/// A name on one event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Label {
    /// The event.
    pub seq: u64,
    /// Its name.
    pub label: String,
}

impl Session {
    /// The branches, by name.
    pub fn branches(&self) -> Result<Vec<Branch>> {
        let view = self.view()?;
        let tree = view.fold();
        let branches = tree.branches.iter().map(|(name, tip)| Branch {
            name: name.clone(),
            head: tip.head,
            current: *name == tree.about.current,
        });
        Ok(branches.collect())
    }

    /// The labels, by `seq`.
    pub fn labels(&self) -> Result<Vec<Label>> {
        let view = self.view()?;
        let labels = view.fold().labels.iter();
        Ok(labels.map(|(&seq, label)| Label { seq, label: label.clone() }).collect())
    }

    /// The place that a person means by `text`: a branch, else a `seq`, else the latest such label.
    pub fn find_place(&self, text: &str) -> Result<At> {
        let view = self.view()?;
        if view.fold().branches.contains_key(text) {
            return Ok(At::Branch(text.parse()?));
        }
        let labelled = || view.fold().labels.iter().rfind(|(_, label)| *label == text);
        let seq = text.parse().ok().or_else(|| labelled().map(|(seq, _)| *seq));
        seq.map(At::Seq).ok_or_else(|| self.no_such_branch(text))
    }

    /// Starts a branch that shares the history and state up to `from`. With `switch`, new events
    /// go to it.
    pub fn branch(&self, name: &BranchName, from: impl Into<At>, switch: bool) -> Result<Branch> {
        let writer = self.lock(WAIT)?;
        if writer.state_on(name.as_str()).is_some() {
            return Err(SessionError::BranchExists {
                id: self.id().clone(),
                name: name.to_string(),
            });
        }
        let from = self.resolve(from)?;
        let created = Draft::of(kind::BRANCH_CREATED, json!({"name": name, "from": from}));
        let mut drafts = vec![created.on(name).after(from)];
        drafts.extend(switch.then(|| Draft::switch(name)));
        let head = writer.next_seq() + u64::from(switch);
        finish(writer, drafts)?;
        Ok(Branch { name: name.to_string(), head, current: switch })
    }

    /// Makes `name` the branch that new events go to.
    pub fn switch(&self, name: &BranchName) -> Result<Branch> {
        let writer = self.lock(WAIT)?;
        let mut head = self.resolve(name.clone())?;
        if writer.branch() != name.as_str() {
            head = writer.next_seq();
            finish(writer, vec![Draft::switch(name)])?;
        }
        Ok(Branch { name: name.to_string(), head, current: true })
    }

    /// Forgets a branch's name and state; its events stay. If it was current, `main` or else the
    /// branch last written to takes over. Gives the branch that is current afterwards.
    pub fn delete_branch(&self, name: &BranchName) -> Result<Branch> {
        let writer = self.lock(WAIT)?;
        let head = self.resolve(name.clone())?;
        let mut current = writer.branch().to_owned();
        let mut drafts = Vec::new();
        if current == name.as_str() {
            let others = writer.tree().branches.iter().filter(|(other, _)| **other != current);
            let Some((heir, _)) = others.max_by_key(|(other, tip)| (*other == MAIN, tip.head))
            else {
                return Err(SessionError::OnlyBranch { id: self.id().clone(), name: current });
            };
            current = heir.clone();
            drafts.push(Draft::switch(&current.parse()?));
        }
        drafts.push(Draft::of(kind::BRANCH_DELETED, json!({"name": name, "head": head})));
        let head = finish(writer, drafts)?.last().map_or(head, |record| record.seq);
        Ok(Branch { name: current, head, current: true })
    }

    /// Labels an event, in place of any label that it had; `None` removes that. Gives its `seq`.
    pub fn label(&self, at: impl Into<At>, label: Option<&str>) -> Result<u64> {
        label.map(|label| ids::check("label", label, MOST_LABEL_BYTES)).transpose()?;
        let writer = self.lock(WAIT)?;
        let seq = self.resolve(at)?;
        finish(writer, vec![Draft::label(seq, label.unwrap_or_default())]).map(|_| seq)
    }

    /// Takes the lock, and does [`Writer::resume`].
    pub fn resume(&self) -> Result<Vec<Record>> {
        self.lock(WAIT)?.resume()
    }
}

fn finish(mut writer: Writer<'_>, drafts: Vec<Draft>) -> Result<Vec<Record>> {
    let records = writer.commit(drafts)?;
    writer.seal().map(|()| records)
}
