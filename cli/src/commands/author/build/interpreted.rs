//! Python and JavaScript guests: an interpreter, with the author's code already loaded in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hookwell::journal::platform;
use hookwell::journal::platform::programs::{NPM, PYTHON, VENV_PROGRAMS};
use hookwell_guest::sources;

use super::{output_of, progress, tool_cache};
use crate::commands::author::project::{GENERATED, save};
use crate::failure::{Failure, Result};

// The SDKs are written against these versions' bindings.
const COMPONENTIZE_PY: &str = "0.25.1";
const COMPONENTIZE_JS: &str = "0.23.0";
const ESBUILD: &str = "0.28.2";

const INSTALL_PYTHON: &str = "install Python 3, with its venv module";
const INSTALL_NODE: &str = "install Node.js 20 or later, with npm";

pub fn python(dir: &Path) -> Result<Vec<u8>> {
    let tools = installed(&format!("componentize-py-{COMPONENTIZE_PY}"), |tools| {
        output_of(Command::new(PYTHON).args(["-m", "venv"]).arg(tools), INSTALL_PYTHON)?;
        let mut pip = Command::new(tools.join(VENV_PROGRAMS).join("pip"));
        pip.args(["install", "--quiet", "--disable-pip-version-check"]);
        output_of(pip.arg(format!("componentize-py=={COMPONENTIZE_PY}")), INSTALL_PYTHON)
    })?;
    progress("loading extension.py into a Python interpreter");
    made_in(dir, |dir, output| {
        let mut command = Command::new(tools.join(VENV_PROGRAMS).join("componentize-py"));
        command.current_dir(dir).args(["--quiet", "--wit-path", ".hookwell/wit"]);
        command.args(["--world", "extension", "componentize", "hookwell_entry"]);
        command.args(["-p", ".hookwell/python", "-p", ".", "--output"]).arg(output);
        // Packages come from the project's own environment, or from none.
        let own = dir.join(".venv");
        command.env("VIRTUAL_ENV", if own.is_dir() { &own } else { &tools });
        output_of(&mut command, INSTALL_PYTHON)
    })
}

pub fn javascript(dir: &Path, source: &str) -> Result<Vec<u8>> {
    let tools = installed(&format!("componentize-js-{COMPONENTIZE_JS}"), |tools| {
        let needs = serde_json::json!({"private": true, "dependencies": {
            "@bytecodealliance/componentize-js": COMPONENTIZE_JS,
            "esbuild": ESBUILD,
        }});
        save(&tools.join("package.json"), needs.to_string())?;
        let mut npm = Command::new(NPM);
        npm.current_dir(tools).args(["install", "--no-audit", "--no-fund", "--loglevel=error"]);
        output_of(&mut npm, INSTALL_NODE)
    })?;
    let script = tools.join("build.mjs");
    save(&script, sources::JS_BUILD)?;
    progress(&format!("loading {source} into a JavaScript engine"));
    made_in(dir, |dir, output| {
        output_of(Command::new("node").arg(script).arg(dir).arg(source).arg(output), INSTALL_NODE)
    })
}

/// The folder of a tool in the cache, where `install` puts it on first use.
fn installed(name: &str, install: impl FnOnce(&Path) -> Result<Vec<u8>>) -> Result<PathBuf> {
    let tools = tool_cache().map(|cache| cache.join(name)).ok_or_else(|| {
        Failure::refused("no_toolchain", "there is no folder for build tools\n  set HOOKWELL_TOOLS")
    })?;
    let (lock, done) = (tools.join("lock"), tools.join("installed"));
    fs::create_dir_all(&tools).map_err(Failure::io("make", &tools))?;
    let _held = platform::hold_lock(&lock).map_err(Failure::io("lock", &lock))?;
    if !done.exists() {
        progress(&format!("installing {name} into {}, once", tools.display()));
        install(&tools)?;
        save(&done, "")?;
    }
    Ok(tools)
}

/// The bytes that `make` writes, given the project and a file to write, both as absolute paths.
fn made_in(dir: &Path, make: impl FnOnce(&Path, &Path) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let dir = std::path::absolute(dir).map_err(Failure::io("open", dir))?;
    let scratch =
        tempfile::tempdir_in(dir.join(GENERATED)).map_err(Failure::io("write in", &dir))?;
    let output = scratch.path().join("component.wasm");
    make(&dir, &output)?;
    fs::read(&output).map_err(Failure::io("read", &output))
}
