//! Pi's session files, in and out.
