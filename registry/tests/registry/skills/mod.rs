//! Tests of the skills.
