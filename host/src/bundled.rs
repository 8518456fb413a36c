//! The packages that are built into the binary, and trusted by their digests.

use hookwell_registry::{Bundled, Change, Registry};

use crate::Result;

const GUARD: &str = "hookwell/command-guard";

macro_rules! extension {
    ($folder:literal) => {
        Bundled {
            manifest: include_str!(concat!("../bundled/", $folder, "/hookwell.toml")),
            component: include_bytes!(concat!("../bundled/", $folder, "/extension.wasm")),
        }
    };
}

pub(crate) fn packages() -> &'static [Bundled] {
    &[
        extension!("command-guard"),
        extension!("stuck-tool-watcher"),
        extension!("test-gap-watcher"),
        extension!("unvalidated-completion-nudge"),
    ]
}

/// The component of `examples/misbehave`, which `hookwell demo` publishes as a bad release.
#[doc(hidden)]
pub static MISBEHAVE: Bundled = extension!("misbehave");

/// Only in a home that has never had it enabled: an admin's later choice stands.
pub(crate) fn enable_guard(registry: &Registry, change: &Change) -> Result<()> {
    const DONE: &str = "guard-enabled-by-init";
    if registry.current()?.note::<bool>(DONE)?.is_none() {
        registry.change(change, |batch| {
            batch.enable(&[GUARD.parse()?], true)?;
            batch.set_note(DONE, &true)
        })?;
    }
    Ok(())
}
