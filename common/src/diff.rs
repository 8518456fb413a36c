//! Line diffs. They are made here alone, since each caller would compile the algorithms again.

use std::time::Duration;

/// After this long, a diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

/// The hunks of a unified diff, each with `context` unchanged lines around it.
pub fn unified(before: &str, after: &str, context: usize) -> String {
    let diff = similar::TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
    diff.unified_diff().context_radius(context).to_string()
}
