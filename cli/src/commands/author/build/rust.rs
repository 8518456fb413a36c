//! Rust guests: cargo makes a core module, and `wit-component` wraps it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hookwell_common::platform::programs;
use serde::Deserialize;
use walkdir::DirEntry;

use super::Output;
use super::tools::{output_of, tool_cache};
use crate::commands::author::project::files;
use crate::failure::{Failure, Result};

const TARGET: &str = "wasm32-unknown-unknown";
const INSTALL: &str = "install Rust from https://rustup.rs";
/// Growing memory changes the host's page tables, which stalls its other threads. Every call starts
/// afresh, so a guest begins with the heap that a usual call needs. Untouched pages cost nothing.
const INITIAL_HEAP_BYTES: usize = 512 << 10;

pub fn build(dir: &Path) -> Result<Output> {
    let toolchain = Toolchain::find(dir)?;
    let mut cargo = toolchain.cargo(dir);
    cargo.args(["build", "--release", "--lib", "--target", TARGET]);
    cargo.args(["--message-format", "json-render-diagnostics"]);
    let metadata = toolchain.metadata(dir)?;
    let mut flags = toolchain.remaps(&metadata);
    flags.push(format!("-Clink-arg=--initial-heap={INITIAL_HEAP_BYTES}"));
    add_flags(&mut cargo, flags);
    let module = module_in(&output_of(&mut cargo, INSTALL)?).ok_or_else(|| {
        let message = format!(
            "the crate in {} builds no WebAssembly module\n  \
             add to its Cargo.toml: [lib] crate-type = [\"cdylib\"]",
            dir.display()
        );
        Failure::refused("build_failed", message)
    })?;
    let component = wrap(&std::fs::read(&module).map_err(Failure::io("read", &module))?)?;
    Ok(Output { component, inputs: inputs(&metadata, &module)? })
}

/// The files that cargo lists beside the module, and their crates' manifests. The lock file stands
/// for the crates that come from a registry.
fn inputs(metadata: &Metadata, module: &Path) -> Result<Vec<PathBuf>> {
    let list = module.with_extension("d");
    let rule = std::fs::read_to_string(&list).map_err(Failure::io("read", &list))?;
    // One line, `MODULE: FILE FILE`, with a backslash before each space in a path.
    let listed = rule.replace("\\ ", "\0");
    let listed =
        listed.trim_end().split(' ').skip(1).map(|it| PathBuf::from(it.replace('\0', " ")));
    // A build script may name a whole folder.
    let listed = listed.flat_map(|path| files(&path).map(DirEntry::into_path).collect::<Vec<_>>());
    let mut inputs: Vec<_> = listed.collect();
    inputs.retain(|file| !file.starts_with(&metadata.target_directory));
    let is_used = |manifest: &PathBuf| {
        manifest.parent().is_some_and(|folder| inputs.iter().any(|file| file.starts_with(folder)))
    };
    let manifests = metadata.packages.iter().map(|package| package.manifest_path.clone());
    let manifests: Vec<_> = manifests.filter(is_used).collect();
    inputs.extend(manifests);
    inputs.extend(["Cargo.toml", "Cargo.lock"].map(|file| metadata.workspace_root.join(file)));
    Ok(inputs)
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
}

struct Toolchain {
    rustc: PathBuf,
    sysroot: PathBuf,
}

impl Toolchain {
    /// The first that has the target of: `RUSTC`, the user's own, the one in our tool cache.
    fn find(dir: &Path) -> Result<Self> {
        let cached = tool_cache().map(|tools| tools.join("guest-rust/bin/rustc"));
        let candidates = [env::var_os("RUSTC").map(PathBuf::from), Some("rustc".into()), cached];
        let mut present = candidates.into_iter().flatten().filter_map(|rustc| Self::at(rustc, dir));
        let mut fix = format!("there is no rustc either: {INSTALL}, then run");
        present
            .find(|toolchain| {
                fix = "to add it".to_owned();
                toolchain.sysroot.join("lib/rustlib").join(TARGET).is_dir()
            })
            .ok_or_else(|| {
                let message = format!(
                    "your Rust cannot build for WebAssembly: it has no {TARGET} target\n  \
                     {fix}: rustup target add {TARGET}"
                );
                Failure::refused("no_toolchain", message)
            })
    }

    /// Asks in the project's folder, where a `rust-toolchain.toml` may choose the toolchain.
    fn at(rustc: PathBuf, dir: &Path) -> Option<Self> {
        let mut command = Command::new(&rustc);
        command.args(["--print", "sysroot"]).current_dir(dir).stderr(Stdio::null());
        let output = command.output().ok().filter(|output| output.status.success())?;
        Some(Self { rustc, sysroot: String::from_utf8(output.stdout).ok()?.trim_end().into() })
    }

    fn cargo(&self, dir: &Path) -> Command {
        let beside = self.rustc.with_file_name(programs::file_name("cargo"));
        let is_beside = beside.is_absolute() && beside.is_file();
        let mut cargo = Command::new(if is_beside { beside } else { "cargo".into() });
        cargo.current_dir(dir).env("RUSTC", &self.rustc);
        cargo
    }

    fn metadata(&self, dir: &Path) -> Result<Metadata> {
        let mut cargo = self.cargo(dir);
        cargo.args(["metadata", "--format-version", "1", "--filter-platform", TARGET]);
        serde_json::from_slice(&output_of(&mut cargo, INSTALL)?)
            .map_err(|error| Failure::refused("build_failed", format!("cargo metadata: {error}")))
    }

    /// Flags that keep this machine's folders out of the component, whose panic locations name
    /// source files. Cargo already gives the workspace's own files relative paths.
    fn remaps(&self, metadata: &Metadata) -> Vec<String> {
        let above = |package: &Package| Some(package.manifest_path.parent()?.parent()?.to_owned());
        let mut remaps: Vec<_> =
            metadata.packages.iter().filter_map(above).map(|folder| (folder, "crates")).collect();
        remaps.retain(|(folder, _)| folder.parent().is_some());
        remaps.push((metadata.workspace_root.clone(), "."));
        remaps.push((metadata.target_directory.clone(), "target"));
        remaps.push((self.sysroot.join("lib/rustlib/src/rust"), "rust"));
        // The last flag that matches wins, so a folder goes after those that hold it.
        remaps.sort();
        remaps.dedup_by(|later, earlier| later.0 == earlier.0);
        let flag =
            |(from, to): (PathBuf, _)| format!("--remap-path-prefix={}={to}", from.display());
        remaps.into_iter().map(flag).collect()
    }
}

/// Adds to the user's compiler flags, in the place that cargo will take them from.
fn add_flags(cargo: &mut Command, flags: Vec<String>) {
    let split = |name, separator| {
        let value: OsString = env::var_os(name)?;
        let value = value.to_string_lossy();
        let given = value.split(separator).filter(|flag| !flag.is_empty());
        Some(given.map(str::to_owned).collect::<Vec<_>>())
    };
    match split("CARGO_ENCODED_RUSTFLAGS", '\x1f').or_else(|| split("RUSTFLAGS", ' ')) {
        Some(given) => cargo.env("CARGO_ENCODED_RUSTFLAGS", [given, flags].concat().join("\x1f")),
        None => {
            let flags = toml::Value::from(flags);
            cargo.arg("--config").arg(format!("target.{TARGET}.rustflags={flags}"))
        }
    };
}

/// The project's own module is the last that cargo reports.
fn module_in(messages: &[u8]) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }

    let lines = messages.rsplit(|&byte| byte == b'\n');
    let mut artifacts = lines.filter_map(|line| serde_json::from_slice::<Artifact>(line).ok());
    artifacts.next()?.filenames.into_iter().find(|file| file.extension() == Some("wasm".as_ref()))
}

fn wrap(module: &[u8]) -> Result<Vec<u8>> {
    let encoder = wit_component::ComponentEncoder::default().validate(true);
    encoder.module(module).and_then(|mut encoder| encoder.encode()).map_err(|error| {
        let message = format!(
            "cannot make a component of the module: {error:#}\n  \
             a guest calls hookwell_guest::export! once, and uses no crate that needs JavaScript"
        );
        Failure::refused("build_failed", message)
    })
}
