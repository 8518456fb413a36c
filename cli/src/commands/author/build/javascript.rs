//! TypeScript and JavaScript guests: one bundle, or an engine with that loaded.

use std::fs;
use std::path::Path;
use std::process::Command;

use hookwell::registry::Interpreter;
use hookwell_common::platform::programs::NPM;
use hookwell_guest::sources;

use super::tools::{cached, made_in, output_of};
use super::{Output, progress, script};
use crate::commands::author::project::{GENERATED, save};
use crate::failure::{Failure, Result};

/// The SDK is written against this componentize-js's bindings.
pub const TOOLS: &str = r#"{"private": true, "dependencies": {
    "@bytecodealliance/componentize-js": "0.23.0", "esbuild": "0.28.2", "typescript": "7.1.2"
}}"#;
const INSTALL: &str = "install Node.js 20 or later, with npm";

pub fn build(dir: &Path, source: &str, standalone: bool) -> Result<Output> {
    if source.ends_with(".ts") {
        run(dir, &["types", source], None)?;
    }
    let make = |form| made_in(dir, |output| run(dir, &[form, source], Some(output)));
    let bundle = if standalone { Vec::new() } else { make("script")? };
    // It is empty if the source needs more than a script can do.
    let bundle = String::from_utf8(bundle).ok().filter(|bundle| !bundle.is_empty());
    let files = bundle.map(|bundle| [("bundle.js".to_owned(), bundle)].into());
    let component = match files.and_then(|files| script(Interpreter::JavaScript, files)) {
        Some(script) => script,
        None => {
            progress(&format!("loading {source} into a JavaScript engine"));
            make("standalone")?
        }
    };
    let list = dir.join(GENERATED).join("inputs");
    let bundled = fs::read_to_string(&list).map_err(Failure::io("read", &list))?;
    let inputs = bundled.split('\0').chain(["tsconfig.json", "package.json"]);
    Ok(Output { component, inputs: inputs.map(|file| dir.join(file)).collect() })
}

pub fn interpreter(dir: &Path) -> Result<Vec<u8>> {
    made_in(dir, |output| run(dir, &["interpreter", ""], Some(output)))
}

fn run(dir: &Path, job: &[&str; 2], output: Option<&Path>) -> Result {
    let versions = hookwell::registry::Digest::of(TOOLS.as_bytes());
    let tools = cached(&format!("javascript-{}", versions.short()), |tools| {
        save(&tools.join("package.json"), TOOLS)?;
        let mut npm = Command::new(NPM);
        npm.current_dir(tools).args(["install", "--no-audit", "--no-fund", "--loglevel=error"]);
        output_of(&mut npm, INSTALL).map(drop)
    })?;
    let program = tools.join("build.mjs");
    save(&program, sources::JS_BUILD)?;
    output_of(Command::new("node").arg(program).arg(dir).args(job).args(output), INSTALL).map(drop)
}
