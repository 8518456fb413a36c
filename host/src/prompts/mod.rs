//! Prompts, as a host renders them.

use hookwell_registry::RegistryOptions;

pub(crate) fn with_bundled(options: RegistryOptions) -> RegistryOptions {
    options
}
