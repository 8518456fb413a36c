//! Events, the sandbox and capabilities.
