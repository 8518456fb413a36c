//! `hookwell build`: from a project's source to its component.

mod interpreted;
mod rust;

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hookwell::Trial;
use hookwell_guest::sources;
use serde::Serialize;

use super::project::{Extension, GENERATED, Language, Project, save};
use crate::context::Context;
use crate::failure::{Failure, Result};

#[derive(Serialize)]
struct Built {
    component: Option<PathBuf>,
    bytes: usize,
}

pub fn run(context: &Context, project: &Project) -> Result {
    let Project::Extension(extension) = project else {
        let nothing = Built { component: None, bytes: 0 };
        return context.print(&nothing, || "nothing to build: skills and prompts are text".into());
    };
    let (bytes, component) = (build(context, extension)?, extension.component());
    let text = format!("built {} ({} KiB)", component.display(), bytes.div_ceil(1024));
    context.print(&Built { component: Some(component), bytes }, || text)
}

/// Writes the component, and gives its size. A failed build leaves the last one in place.
pub fn build(context: &Context, extension: &Extension) -> Result<usize> {
    let dir = &extension.dir;
    let (language, file) = extension.source().ok_or_else(|| {
        let message = format!(
            "{} has no source to build\n  \
             it needs a Cargo.toml, an extension.py, an extension.ts or an extension.js",
            dir.display()
        );
        Failure::refused("no_source", message)
    })?;
    let fingerprint = extension.fingerprint()?;
    write_sdk(dir, language)?;
    let component = match language {
        Language::Rust => rust::build(dir)?,
        Language::Python => interpreted::python(dir)?,
        Language::Js => interpreted::javascript(dir, file)?,
    };
    Trial::check(&context.home()?, &extension.manifest, &component)?;
    save(&extension.component(), &component)?;
    save(&extension.stamp(), fingerprint)?;
    Ok(component.len())
}

/// Puts this binary's own copy of the SDK into the project, so that the two always match.
pub fn write_sdk(dir: &Path, language: Language) -> Result {
    const RUST_SDK: &str = ".hookwell/rust";
    let uses_own_sdk = || {
        std::fs::read_to_string(dir.join("Cargo.toml")).is_ok_and(|text| !text.contains(RUST_SDK))
    };
    let wit = ("wit/extension.wit", sources::WIT);
    let (files, more): (_, &[_]) = match language {
        Language::Rust if uses_own_sdk() => (&[][..], &[]),
        Language::Rust => (
            sources::RUST,
            &[
                ("rust/Cargo.toml", sources::RUST_MANIFEST),
                ("rust/wit/extension.wit", sources::WIT),
            ],
        ),
        Language::Python => (sources::PYTHON, &[wit]),
        Language::Js => (sources::JS, &[wit]),
    };
    let mut files = [(".gitignore", "*\n")].iter().chain(files).chain(more);
    files.try_for_each(|(path, text)| save(&dir.join(GENERATED).join(path), text))
}

/// Where build tools are kept, for all projects.
fn tool_cache() -> Option<PathBuf> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = || set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let tools = set("HOOKWELL_TOOLS").or_else(|| Some(cache()?.join("hookwell")))?;
    std::path::absolute(tools).ok()
}

/// Runs a build tool, whose messages go to our stderr as they come, and gives its stdout.
fn output_of(command: &mut Command, how_to_install: &str) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().map_err(|error| {
            Failure::refused(
                "no_toolchain",
                format!("cannot run {program}: {error}\n  {how_to_install}"),
            )
        })?;
    if !output.status.success() {
        let message = format!("the build failed: {program} ended with {}", output.status);
        return Err(Failure::refused("build_failed", message));
    }
    Ok(output.stdout)
}

/// Says what is taking time. It is no reason to fail if nobody can be told.
pub fn progress(doing: &str) {
    let _ = writeln!(io::stderr(), "{doing}");
}
