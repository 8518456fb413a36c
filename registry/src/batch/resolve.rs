//! Finding versions that satisfy every dependency, or the words for why there are none.
//!
//! A generation has one version of each package, so this is a search with backtracking.

use std::collections::{BTreeMap, BTreeSet};

use semver::{Version, VersionReq};

use crate::error::list;
use crate::state::State;
use crate::{Error, PackageId, PackageName, Result, TrustLevel};

const MAX_TRIES: usize = 1000;
const MAX_EXPLAINED: usize = 20;

/// The packages that move, each to a version or, with `None`, out of the generation.
pub(super) type Plan = BTreeMap<PackageName, Option<Version>>;

/// What else may move to make a plan work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Freedom {
    Nothing,
    /// Dependencies, to any version.
    Dependencies,
    /// Dependents too, to higher versions.
    Forward,
    /// Dependents too, to their earlier activations.
    Backward,
}

/// A dependency that the plan leaves unmet.
#[derive(Debug, Clone, PartialEq)]
struct Unmet {
    dependent: PackageId,
    dependency: PackageName,
    range: VersionReq,
    found: Option<Version>,
    /// Whether the plan already says what becomes of the dependency.
    settled: bool,
}

struct Search<'a> {
    state: &'a State,
    freedom: Freedom,
    plan: Plan,
    tries: usize,
    dead_ends: Vec<Unmet>,
}

/// Extends `plan` until every dependency is met. `action` begins the refusal.
pub(super) fn complete(
    state: &State,
    plan: Plan,
    freedom: Freedom,
    action: impl FnOnce() -> String,
) -> Result<Plan> {
    let mut search = Search { state, freedom, plan, tries: 0, dead_ends: Vec::new() };
    if search.run()? {
        search.check_cycles()?;
        return Ok(search.plan);
    }
    let mut unmet = search.unmet()?;
    unmet.extend(
        search.dead_ends.iter().filter(|it| !unmet.contains(it)).cloned().collect::<Vec<_>>(),
    );
    let lines = unmet.iter().take(MAX_EXPLAINED).map(|unmet| search.explain(unmet));
    let mut lines = lines.collect::<Result<Vec<_>>>()?;
    if unmet.len() > MAX_EXPLAINED {
        lines.push(format!("and {} more", unmet.len() - MAX_EXPLAINED));
    }
    if search.tries > MAX_TRIES {
        lines.push(format!("the search stopped at its limit of {MAX_TRIES} tries"));
    }
    lines.push(
        "name the versions together in one `hookwell enable`, or disable what needs them".into(),
    );
    Err(Error::Dependencies { action: action(), explanation: list(lines, "\n  ") })
}

impl Search<'_> {
    fn chosen(&self, name: &PackageName) -> Result<Option<Version>> {
        self.plan.get(name).map_or_else(|| self.state.active(name), |planned| Ok(planned.clone()))
    }

    fn needs(&self, name: &PackageName) -> Result<BTreeMap<PackageName, VersionReq>> {
        let Some(version) = self.chosen(name)? else { return Ok(BTreeMap::new()) };
        Ok(self.state.stored(&name.at(&version))?.dependencies)
    }

    fn unmet(&self) -> Result<Vec<Unmet>> {
        let mut unmet = Vec::new();
        let mut check = |dependent: &PackageName, dependency: &PackageName, range: VersionReq| {
            let found = self.chosen(dependency)?;
            if let Some(version) = self.chosen(dependent)?
                && !found.as_ref().is_some_and(|found| range.matches(found))
            {
                let (dependent, settled) =
                    (dependent.at(&version), self.plan.contains_key(dependency));
                unmet.push(Unmet {
                    dependent,
                    dependency: dependency.clone(),
                    range,
                    found,
                    settled,
                });
            }
            Ok::<_, Error>(())
        };
        for name in self.plan.keys() {
            for (dependency, range) in self.needs(name)? {
                check(name, &dependency, range)?;
            }
            for (dependent, range) in self.state.dependents(name)? {
                if !self.plan.contains_key(&dependent) {
                    check(&dependent, name, range)?;
                }
            }
        }
        Ok(unmet)
    }

    fn run(&mut self) -> Result<bool> {
        let Some(unmet) = self.unmet()?.into_iter().next() else { return Ok(true) };
        let (name, versions) = self.remedies(&unmet)?;
        if versions.is_empty()
            && self.dead_ends.len() < MAX_EXPLAINED
            && !self.dead_ends.contains(&unmet)
        {
            self.dead_ends.push(unmet);
        }
        for version in versions {
            self.tries += 1;
            if self.tries > MAX_TRIES {
                break;
            }
            self.plan.insert(name.clone(), Some(version));
            if self.run()? {
                return Ok(true);
            }
            self.plan.remove(&name);
        }
        Ok(false)
    }

    /// The one package that may still move to meet `unmet`, and its versions, best first.
    fn remedies(&self, unmet: &Unmet) -> Result<(PackageName, Vec<Version>)> {
        let Unmet { dependent, dependency, range, settled, .. } = unmet;
        let name = if *settled { &dependent.name } else { dependency };
        let is_free = !self.plan.contains_key(name) && self.state.find_package(name)?.is_some();
        let versions = match (self.freedom, settled) {
            _ if !is_free => Vec::new(),
            (Freedom::Nothing, _) | (Freedom::Dependencies, true) => Vec::new(),
            (Freedom::Dependencies | Freedom::Forward, false) => {
                self.vouched(name, |it| range.matches(it))?
            }
            (Freedom::Forward, true) => {
                let range =
                    self.state.package(name)?.standing.choices.range.unwrap_or(VersionReq::STAR);
                self.vouched(name, |it| *it > dependent.version && range.matches(it))?
            }
            (Freedom::Backward, true) => self.earlier(name, |_| true)?,
            (Freedom::Backward, false) => [
                self.earlier(name, |it| range.matches(it))?,
                self.vouched(name, |it| range.matches(it))?,
            ]
            .concat(),
        };
        Ok((name.clone(), versions))
    }

    /// An untrusted version is enabled only by name, never as a side effect.
    fn vouched(&self, name: &PackageName, fits: impl Fn(&Version) -> bool) -> Result<Vec<Version>> {
        let eligible = self.state.eligible(name)?.into_iter();
        let vouched =
            eligible.filter(|(_, stored)| self.state.level(name, stored) > TrustLevel::Untrusted);
        Ok(vouched.map(|(version, _)| version).filter(fits).collect())
    }

    fn earlier(&self, name: &PackageName, fits: impl Fn(&Version) -> bool) -> Result<Vec<Version>> {
        let mut versions = Vec::new();
        while let Some((_, version)) =
            self.state.earlier(name, |it| fits(it) && !versions.contains(it))?
        {
            versions.push(version);
            if versions.len() == MAX_EXPLAINED {
                break;
            }
        }
        Ok(versions)
    }

    fn explain(&self, unmet: &Unmet) -> Result<String> {
        let Unmet { dependent, dependency, range, found, settled } = unmet;
        let but = match (found, settled) {
            (Some(found), true) => format!("{dependency} would be at {found}"),
            (None, true) => format!("{dependency} would be disabled"),
            (Some(found), false) => {
                format!("{found} is enabled; {}", self.state.describe_versions(dependency)?)
            }
            (None, false) => {
                format!("it is not enabled; {}", self.state.describe_versions(dependency)?)
            }
        };
        Ok(format!("{dependent} needs {dependency} {range}, but {but}"))
    }

    fn check_cycles(&self) -> Result<()> {
        let mut done = BTreeSet::new();
        for start in self.plan.keys() {
            let mut path = vec![(start.clone(), self.needs(start)?.into_keys())];
            while let Some((name, needs)) = path.last_mut() {
                let Some(next) = needs.find(|next| !done.contains(next)) else {
                    done.insert(name.clone());
                    path.pop();
                    continue;
                };
                let circle: Vec<_> =
                    path.iter().map(|(name, _)| name).skip_while(|it| **it != next).collect();
                if !circle.is_empty() {
                    return Err(Error::Cycle {
                        circle: circle.into_iter().chain([&next]).cloned().collect(),
                    });
                }
                let needs = self.needs(&next)?.into_keys();
                path.push((next, needs));
            }
        }
        Ok(())
    }
}
