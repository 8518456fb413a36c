//! Shrinking a context while proving what it kept.
