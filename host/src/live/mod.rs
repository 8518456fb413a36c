//! The live plane.

pub(crate) type Slot = ();
