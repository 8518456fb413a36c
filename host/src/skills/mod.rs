//! Skills, as a host serves them.
