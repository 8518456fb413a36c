//! Opening a link in the person's browser.

use std::env;
use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

/// Runs `$BROWSER` or, for a person at a terminal, the system's opener. A failure needs no
/// message, since a link was printed too.
pub fn open(url: &str) {
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| env::var_os(name).is_some());
    let chosen = env::var_os("BROWSER").filter(|browser| !browser.is_empty());
    let mut command = match (chosen, env::consts::OS) {
        (Some(browser), _) => Command::new(browser),
        _ if !io::stdout().is_terminal() => return,
        (None, "macos") => Command::new("open"),
        (None, "windows") => {
            let mut command = Command::new("rundll32");
            command.arg("url.dll,FileProtocolHandler");
            command
        }
        // With no display, `xdg-open` would start a text browser, which cannot run the page.
        _ if !has_display => return,
        _ => Command::new("xdg-open"),
    };
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::spawn(move || command.status());
}
