//! What differs between two versions, with capabilities first.

use std::collections::BTreeSet;

use semver::Version;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Capability, FileEntry, HookSpec, PackageName, Result, SkillRegistry, ToolSpec, TrustLevel,
    VerifiedPackage,
};

const MAX_TEXT_BYTES: u64 = 1 << 20;

/// What differs between two versions of a package.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The package.
    pub name: PackageName,
    /// The first version.
    pub from: Version,
    /// The second version.
    pub to: Version,
    /// What it asks for.
    pub capabilities: SetChange<Capability>,
    /// Its hooks. One that changed is both removed and added.
    pub hooks: SetChange<HookSpec>,
    /// Its declared tools, likewise.
    pub tools: SetChange<ToolSpec>,
    /// Its trust, signers, dependencies, limits and the like.
    pub fields: Vec<FieldChange>,
    /// Its files.
    pub files: Vec<FileChange>,
}

/// What only one of two versions has.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SetChange<T> {
    /// Only in the second.
    pub added: Vec<T>,
    /// Only in the first.
    pub removed: Vec<T>,
}

impl<T: Clone + PartialEq> SetChange<T> {
    fn between<'a, C>(from: &'a C, to: &'a C) -> Self
    where
        &'a C: IntoIterator<Item = &'a T>,
        T: 'a,
    {
        let only = |these: &'a C, those: &'a C| {
            these
                .into_iter()
                .filter(|one| !those.into_iter().any(|other| other == *one))
                .cloned()
                .collect()
        };
        Self { added: only(to, from), removed: only(from, to) }
    }
}

/// A value that differs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// Its name.
    pub field: &'static str,
    /// In the first version.
    pub from: Value,
    /// In the second.
    pub to: Value,
}

crate::spec::words! {
    /// What became of a file.
    FileStatus, "file status" {
        /// Only the second version has it.
        Added = "added",
        /// Only the first has it.
        Removed = "removed",
        /// Its bytes or its run bit differ.
        Changed = "changed",
    }
}

/// A file that differs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Its path.
    pub path: String,
    /// What became of it.
    pub status: FileStatus,
    /// Its entry in the first version.
    pub from: Option<FileEntry>,
    /// Its entry in the second.
    pub to: Option<FileEntry>,
    /// A unified diff; absent for a binary file or one over 1 MiB.
    pub text: Option<String>,
}

impl SkillRegistry {
    /// Compares two stored versions.
    pub fn diff(&self, name: &PackageName, from: &Version, to: &Version) -> Result<Diff> {
        let state = &self.current()?.state;
        let side = |version| {
            let stored = state.present(&name.at(version))?;
            let package = self.load(&stored.digest)?;
            Ok((
                fields(&package, state.level(name, &stored), json!(stored.vouchers().signers)),
                package,
            ))
        };
        let sides: [Result<_>; 2] = [side(from), side(to)];
        let [old, new] = sides;
        let ((old_fields, old), (new_fields, new)) = (old?, new?);
        let fields = old_fields.into_iter().zip(new_fields).filter(|(old, new)| old != new);
        let paths: BTreeSet<_> =
            old.files().iter().chain(new.files()).map(|file| &file.path).collect();
        let files = paths.into_iter().filter_map(|path| compare(path, &old, &new).transpose());
        let (was, is) = (old.manifest(), new.manifest());
        Ok(Diff {
            name: name.clone(),
            from: from.clone(),
            to: to.clone(),
            capabilities: SetChange::between(&was.capabilities, &is.capabilities),
            hooks: SetChange::between(&was.hooks, &is.hooks),
            tools: SetChange::between(&was.tools, &is.tools),
            fields: fields
                .map(|((field, from), (_, to))| FieldChange { field, from, to })
                .collect(),
            files: files.collect::<Result<_>>()?,
        })
    }
}

fn fields(
    package: &VerifiedPackage,
    trust: TrustLevel,
    signers: Value,
) -> [(&'static str, Value); 9] {
    let manifest = package.manifest();
    [
        ("trust", json!(trust)),
        ("signers", signers),
        ("description", json!(manifest.description)),
        ("optional", json!(manifest.optional)),
        ("dependencies", json!(manifest.dependencies)),
        ("host_api", json!(manifest.host_api)),
        ("limits", json!(manifest.limits)),
        ("state_version", json!(manifest.state_version)),
        ("settings", json!(manifest.settings)),
    ]
}

fn compare(path: &str, old: &VerifiedPackage, new: &VerifiedPackage) -> Result<Option<FileChange>> {
    let (from, to) = (old.listing().file(path).cloned(), new.listing().file(path).cloned());
    let status = match (&from, &to) {
        _ if from == to => return Ok(None),
        (None, _) => FileStatus::Added,
        (_, None) => FileStatus::Removed,
        _ => FileStatus::Changed,
    };
    let label = |package: &VerifiedPackage| format!("{}/{path}", package.id().version);
    let text = text_of(old, from.as_ref())?.zip(text_of(new, to.as_ref())?).map(|(was, is)| {
        let hunks = hookwell_common::diff::unified(&was, &is, 3);
        match hunks.is_empty() {
            true => hunks,
            false => format!("--- {}\n+++ {}\n{hunks}", label(old), label(new)),
        }
    });
    Ok(Some(FileChange { path: path.into(), status, from, to, text }))
}

fn text_of(package: &VerifiedPackage, file: Option<&FileEntry>) -> Result<Option<String>> {
    let Some(file) = file else { return Ok(Some(String::new())) };
    if file.size > MAX_TEXT_BYTES {
        return Ok(None);
    }
    let bytes = package.read(&file.path)?;
    let text = hookwell_common::text::decode(&bytes).ok();
    Ok(text.filter(|text| !text.contains('\0')).map(Into::into))
}
