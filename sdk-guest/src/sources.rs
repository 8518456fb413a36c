//! The SDKs' own files, which `hookwell new` writes into a project.
