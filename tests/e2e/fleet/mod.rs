//! Remotes and channels.
