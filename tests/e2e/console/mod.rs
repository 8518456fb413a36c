//! The web console: its HTTP guards and methods here, and its page in Chromium.

mod guards;
mod served;
mod views;

use std::path::Path;
use std::process::Command;

use crate::support::{BINARY, Ran, checkout, tool};

#[test]
fn the_page_works_in_chromium() {
    if tool("HOOKWELL_TEST_CHROMIUM").is_none() {
        return;
    }
    let mut node = Command::new("node");
    node.arg(checkout("server/console/tests/index.ts")).env("HOOKWELL_TEST_BINARY", BINARY);
    node.env("HOOKWELL_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled"));

    let ran = Ran::of(node.env_remove("HOOKWELL_TEST_FRESH_ASSETS"), b"");

    println!("{}", ran.stdout);
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
}
