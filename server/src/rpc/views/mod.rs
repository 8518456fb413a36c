//! The methods that shape data for the console's pages.

use super::Table;

pub(super) fn register(_: &mut Table) {}
