//! Keys, trust, versions and rollback.
