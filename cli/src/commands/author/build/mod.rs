//! `hookwell build`: from a project's source to its component.

mod rust;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Build {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

#[derive(Serialize)]
struct Built {
    component: PathBuf,
    bytes: usize,
}

impl Build {
    pub fn run(self, context: &Context) -> Result {
        let bytes = rust::build(&self.dir)?;
        let component = self.dir.join("extension.wasm");
        replace(&component, &bytes).map_err(Failure::io("write", &component))?;
        let built = Built { component, bytes: bytes.len() };
        context.print(&built, || {
            format!("built {} ({} KiB)", built.component.display(), built.bytes.div_ceil(1024))
        })
    }
}

/// A `publish` beside us sees the old component or the new one, never half of one.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_extension(format!("{}.partial", std::process::id()));
    std::fs::File::create(&partial)?.write_all(bytes)?;
    std::fs::rename(&partial, path)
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
