//! Whether a file is an extension for this host, told from its imports and exports without
//! compiling it.

use semver::Version;
use wasmparser::{Parser, Payload, Validator};

/// The version of `hookwell:extension` that this host implements. It runs every earlier 1.x.
pub const GUEST_API: Version = Version::new(1, 0, 0);
pub(super) const PACKAGE: &str = "hookwell:extension/";
pub(super) const HOOKS: &str = "hookwell:extension/hooks@1.0.0";

/// Why a file cannot run as an extension.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unfit {
    /// It is some other kind of file.
    #[error("its component is not WebAssembly\n  to make one: hookwell build DIR")]
    NotWasm,
    /// It is a core module.
    #[error(
        "its component is a core WebAssembly module, not a component\n  to make one: hookwell build DIR"
    )]
    CoreModule,
    /// It is cut short or breaks WebAssembly's rules.
    #[error("its component is not valid WebAssembly: {0}\n  to make it again: hookwell build DIR")]
    Invalid(String),
    /// It is a component for some other host.
    #[error(
        "its component is not a Hookwell extension: it does not export {HOOKS}\n  to start one: hookwell new extension DIR"
    )]
    NoHooks,
    /// It was built for a version of the guest API that this host lacks.
    #[error(
        "it was built for version {0} of the guest API, and this host has version {GUEST_API}\n  upgrade Hookwell, or build it again with this release's SDK"
    )]
    ApiVersion(String),
    /// It needs an import that is neither Hookwell's nor WASI's.
    #[error(
        "it imports {0}, which Hookwell does not provide\n  compose that into the component, or remove it"
    )]
    Import(String),
    /// It cannot be compiled or linked.
    #[error("its component does not fit this host: {0}\n  to make it again: hookwell build DIR")]
    Link(String),
}

pub(crate) fn check(bytes: &[u8]) -> Result<(), Unfit> {
    if Parser::is_core_wasm(bytes) {
        return Err(Unfit::CoreModule);
    }
    if !Parser::is_component(bytes) {
        return Err(Unfit::NotWasm);
    }
    let invalid = |error: wasmparser::BinaryReaderError| Unfit::Invalid(error.to_string());
    Validator::new().validate_all(bytes).map_err(invalid)?;

    let mut depth = 0;
    let mut exports_hooks = false;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(invalid)? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(imports) if depth == 1 => {
                for import in imports {
                    let name = import.map_err(invalid)?.name.name;
                    if own_interface(name)?.is_none() && !name.starts_with("wasi:") {
                        return Err(Unfit::Import(name.to_owned()));
                    }
                }
            }
            Payload::ComponentExportSection(exports) if depth == 1 => {
                for export in exports {
                    exports_hooks |=
                        own_interface(export.map_err(invalid)?.name.name)? == Some("hooks");
                }
            }
            _ => {}
        }
    }
    if exports_hooks { Ok(()) } else { Err(Unfit::NoHooks) }
}

/// The interface's bare name, if it is one of ours at a version that we have.
fn own_interface(name: &str) -> Result<Option<&str>, Unfit> {
    let Some(rest) = name.strip_prefix(PACKAGE) else { return Ok(None) };
    let (interface, version) = rest.split_once('@').unwrap_or((rest, "(none)"));
    match Version::parse(version) {
        Ok(built)
            if built.major == GUEST_API.major
                && Version::new(built.major, built.minor, 0) <= GUEST_API =>
        {
            Ok(Some(interface))
        }
        _ => Err(Unfit::ApiVersion(version.to_owned())),
    }
}
