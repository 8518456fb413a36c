//! What a model sees of a branch.
