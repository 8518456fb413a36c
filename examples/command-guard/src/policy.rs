//! The admin's settings, and the verdict.

use hookwell_guest::Context;

use crate::places::Places;
use crate::text::matches;

/// Why to ask. Judging stops at the first.
#[derive(Debug)]
pub struct Danger {
    pub reason: String,
}

pub type Judged<T = ()> = Result<T, Danger>;

/// A family of rules.
#[derive(Debug, Clone, Copy)]
pub enum Family {
    Files,
    System,
    Git,
    Database,
    Infrastructure,
    Download,
    /// Hookwell's own commands and home, and what is too involved to judge. No setting ignores it.
    Guard,
}

pub struct Policy<'a> {
    pub places: Places<'a>,
    context: &'a Context,
}

impl<'a> Policy<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { places: Places::new(context), context }
    }

    /// A danger, unless the admin ignores its family.
    pub fn flag(&self, family: Family, reason: impl Into<String>) -> Judged {
        let name = match family {
            Family::Files => Some("files"),
            Family::System => Some("system"),
            Family::Git => Some("git"),
            Family::Database => Some("database"),
            Family::Infrastructure => Some("infrastructure"),
            Family::Download => Some("download"),
            Family::Guard => None,
        };
        if self.context.setting_list("ignore").any(|ignored| Some(ignored) == name) {
            return Ok(());
        }
        Err(Danger { reason: reason.into() })
    }

    pub fn protects_branch(&self, branch: &str) -> bool {
        self.context.setting_list("protected_branches").any(|pattern| matches(branch, pattern))
    }
}
