//! The `[compaction]` table of `config.toml`.

use hookwell_session::compaction::OnFailure;
use serde::Deserialize;

use super::{Error, Result};
use crate::Host;

/// Who writes a summary.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SummariserKind {
    /// Hookwell itself, by quoting. It needs no model.
    #[default]
    Extractive,
    /// The OpenAI-compatible endpoint under `[model]`.
    Model,
    /// An extension that answers `compaction.before` with a summary.
    Extension,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    /// Without it, nothing is compacted unless someone asks.
    pub threshold: Option<usize>,
    budget: Option<usize>,
    #[serde(alias = "summarizer")]
    pub summariser: SummariserKind,
    pub prompt: String,
    pub on_failure: OnFailure,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            threshold: None,
            budget: None,
            summariser: SummariserKind::default(),
            prompt: "hookwell/summarise".to_owned(),
            on_failure: OnFailure::default(),
        }
    }
}

impl Config {
    pub(super) fn of(host: &Host) -> Result<Self> {
        let config: Self = host.config().section("compaction")?;
        match config.budget().zip(config.threshold) {
            Some((budget, threshold)) if budget >= threshold => {
                Err(Error::Threshold { budget, threshold })
            }
            _ => Ok(config),
        }
    }

    pub(super) fn budget(&self) -> Option<usize> {
        self.budget.or(self.threshold.map(|threshold| threshold / 2))
    }
}
