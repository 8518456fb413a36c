//! Keeps a folder equal to the enabled skills, for runtimes that read folders.

mod ledger;
mod plan;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

pub(super) use ledger::synced_folders;
use ledger::{Desk, Ledger, Written};
use plan::Plan;

use super::{Notice, SkillError, SkillRegistry};
use crate::{Activation, LOCAL, PackageId, TrustLevel};

/// How to sync.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Write untrusted skills too, though a folder cannot carry their taint.
    pub untrusted: bool,
    /// Replace or remove a file that sync wrote and someone then edited.
    pub force: bool,
}

/// What a sync did.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SyncReport {
    /// The generation that the folder follows.
    pub generation: u64,
    /// Skills that were written or brought up to date.
    pub written: Vec<PackageId>,
    /// How many were already right.
    pub unchanged: usize,
    /// Folders of skills that are no longer wanted.
    pub removed: Vec<String>,
    /// Untrusted skills that were kept out.
    pub withheld: Vec<PackageId>,
    /// One for each skill that is not as it should be.
    pub errors: Vec<Notice>,
}

impl SkillRegistry {
    /// Makes `folder` hold the enabled skills, touching no file that it did not write.
    ///
    /// A skill with such a file in its way is left as it is and reported; the others go on. A sync
    /// that is killed is finished by the next.
    pub fn sync(&self, folder: &Path, options: &SyncOptions) -> Result<SyncReport, SkillError> {
        // A missing home is reported before anything is created.
        self.registry.current()?;
        let desk = Desk::take(folder)?;
        let generation = self.registry.current()?;
        let mut report = SyncReport { generation: generation.number(), ..SyncReport::default() };
        let mut fail = |name: &str, message: String| {
            report
                .errors
                .push(Notice { location: folder.join(name).display().to_string(), message });
        };
        let allowed =
            |skill: &Activation| options.untrusted || skill.trust() > TrustLevel::Untrusted;
        let (wanted, withheld): (Vec<_>, Vec<_>) =
            generation.skills()?.into_iter().partition(allowed);
        report.withheld = withheld.iter().map(|skill| skill.id().clone()).collect();
        let wanted = by_folder(wanted);

        let before = Ledger::read(folder)?;
        let (mut ledger, mut plans, none) = (before.clone(), Vec::new(), Written::new());
        for name in wanted.keys().chain(before.skills.keys()).collect::<BTreeSet<_>>() {
            let (path, written) = (folder.join(name), before.skills.get(name));
            if written.is_none() && path.symlink_metadata().is_ok() {
                fail(name, "sync did not write this, so it is left alone; move it away".into());
                continue;
            }
            let package =
                wanted.get(name).map(|skill| self.registry.load(skill.digest())).transpose()?;
            let plan = Plan::new(path, written.unwrap_or(&none), package.as_ref(), options.force);
            if !plan.foreign.is_empty() {
                let files = plan.foreign.join(", ");
                fail(
                    name,
                    format!(
                        "sync did not write what is now in {files}; move that away, or undo edits with --force"
                    ),
                );
                // Half of a new version would be worse than the old one. Removal goes as far as it can.
                if package.is_some() {
                    continue;
                }
            }
            let intent = ledger.skills.entry(name.clone()).or_default();
            for (path, digests) in &plan.after {
                intent.entry(path.clone()).or_default().extend(digests);
            }
            plans.push((name, plan, package));
        }

        // Files are claimed before they are written, so that none is ever there unclaimed.
        let claimed = ledger.clone();
        if claimed != before {
            desk.save(&claimed)?;
        }
        for (name, plan, package) in plans {
            plan.carry_out(&desk, package.as_ref())?;
            match package {
                Some(_) if plan.is_empty() => report.unchanged += 1,
                Some(package) => report.written.push(package.id().clone()),
                None if plan.foreign.is_empty() => {
                    report.removed.extend((!plan.is_empty()).then(|| name.clone()))
                }
                None => continue,
            }
            // A folder that outlives its skill, for someone's own file in it, is still ours to use.
            if plan.after.is_empty() && !folder.join(name).exists() {
                ledger.skills.remove(name);
            } else {
                ledger.skills.insert(name.clone(), plan.after);
            }
        }
        if ledger != claimed {
            desk.save(&ledger)?;
        }
        Ok(report)
    }
}

/// The most trusted skill of a name gets the plain folder, and the others `name@namespace`.
fn by_folder(mut skills: Vec<Activation>) -> BTreeMap<String, Activation> {
    skills
        .sort_by_key(|skill| (std::cmp::Reverse(skill.trust()), skill.name().namespace() != LOCAL));
    let mut folders = BTreeMap::new();
    for skill in skills {
        let (short, namespace) = (skill.name().short(), skill.name().namespace());
        let folder =
            if folders.contains_key(short) { format!("{short}@{namespace}") } else { short.into() };
        folders.insert(folder, skill);
    }
    folders
}
