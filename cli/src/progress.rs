//! Signs of life during work that takes long.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Smaller components compile before anyone wonders.
const LARGE_COMPONENT_BYTES: u64 = 4 << 20;

/// Says that a large component is being compiled, and spins on a terminal until it is dropped.
pub fn compiling(bytes: u64) -> Option<ProgressBar> {
    (bytes > LARGE_COMPONENT_BYTES).then(|| {
        let _ = writeln!(
            io::stderr(),
            "compiling {} MiB to native code; the result is cached",
            bytes >> 20
        );
        let style = ProgressStyle::with_template("{spinner} {elapsed}");
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        spinner.enable_steady_tick(Duration::from_millis(100));
        spinner
    })
}
