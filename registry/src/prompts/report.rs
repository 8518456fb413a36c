//! How a prompt's tests went.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::Value;

use crate::PackageName;

/// The results for one prompt, and for the enabled prompts that include it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TestReport {
    /// The prompt.
    pub package: PackageName,
    /// Whether it may be published: the threshold is met, every reply is recorded, every check
    /// of rendered text holds, and the same is true of its dependents.
    pub ok: bool,
    /// How many cases pass.
    pub passed: usize,
    /// How many there are.
    pub total: usize,
    /// The share that must pass.
    pub threshold: f64,
    /// How many cases have no reply recorded for the prompt as it now is.
    pub unrecorded: usize,
    /// How many were judged on a reply that the prompt's author wrote, and no model gave.
    pub written: usize,
    /// The models whose replies were judged.
    pub models: BTreeSet<String>,
    /// In the order written.
    pub cases: Vec<CaseReport>,
    /// Dependents' tests, run against this version.
    pub dependents: Vec<TestReport>,
}

/// One case's result.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CaseReport {
    /// Its name.
    pub name: String,
    /// Whether every check holds.
    pub passed: bool,
    /// Its variables.
    pub vars: Value,
    /// The recorded reply, if the case checks one and there is one.
    pub reply: Option<String>,
    /// Whether the prompt's author wrote that reply.
    pub written: bool,
    /// The checks that do not hold.
    pub failures: Vec<CheckFailure>,
}

/// What a check expected, beside what it found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CheckFailure {
    /// Such as `rendered.contains` or `reply.json.price`.
    pub check: String,
    /// What the case asks for.
    pub expected: Value,
    /// What was there; long text is cut.
    pub actual: Value,
}

impl CheckFailure {
    pub(super) fn new(
        check: impl Into<String>,
        expected: impl Into<Value>,
        actual: impl Into<Value>,
    ) -> Self {
        Self { check: check.into(), expected: expected.into(), actual: actual.into() }
    }
}

pub(super) const UNRECORDED: &str = "reply.recorded";

impl Display for TestReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in &self.cases {
            let mut failures =
                case.failures.iter().filter(|failure| failure.check != UNRECORDED).peekable();
            if failures.peek().is_some() {
                writeln!(f, "FAIL {}", case.name)?;
            }
            for CheckFailure { check, expected, actual } in failures {
                writeln!(f, "  {check}: expected {expected}, got {actual}")?;
            }
        }
        let Self { package, passed, total, threshold, unrecorded, .. } = self;
        if *total == 0 {
            writeln!(f, "{package}: its templates compile, and it has no tests")?;
        } else {
            let percent = (threshold * 1e4).round() / 100.0;
            writeln!(f, "{package}: {passed} of {total} cases pass; the threshold is {percent}%")?;
        }
        self.models.iter().try_for_each(|model| writeln!(f, "  replies by {model}"))?;
        if self.written > 0 {
            let real = self.cases.iter().filter(|case| case.reply.is_some() && !case.written);
            let (passed, total) = (real.clone().filter(|case| case.passed).count(), real.count());
            writeln!(
                f,
                "  {} replies were written by the prompt's author, not recorded",
                self.written
            )?;
            writeln!(f, "  of the {total} recorded ones, {passed} pass")?;
        }
        if *unrecorded > 0 {
            writeln!(f, "  {unrecorded} have no reply recorded for this text and these settings")?;
            writeln!(f, "  to record them: hookwell prompt test DIR --record")?;
        }
        for dependent in &self.dependents {
            write!(f, "{} includes it:\n{dependent}", dependent.package)?;
        }
        Ok(())
    }
}
