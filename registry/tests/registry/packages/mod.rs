//! Tests of the packages.
