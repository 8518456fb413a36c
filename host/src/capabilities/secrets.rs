//! Handles to secrets. A handle holds a name; the value is fetched only for a request.

use hookwell_registry::Capability;
use wasmtime::component::Resource;

use super::Refusal;
use super::bindings::hookwell::extension::secrets::{Host, HostSecret};
use crate::sandbox::Cell;

pub struct Handle(pub(super) String);

impl Host for Cell {
    fn open(&mut self, name: String) -> wasmtime::Result<Result<Resource<Handle>, Refusal>> {
        let powers = self.powers()?;
        let is_granted = powers
            .granted()
            .any(|granted| matches!(granted, Capability::Secret(secret) if *secret == name));
        let opened = if !is_granted {
            Err(Refusal::Denied(format!("it has no grant for secret:{name}")))
        } else if powers.tainted {
            Err(Refusal::Denied(
                "untrusted text is on this branch, and no person has accepted it".into(),
            ))
        } else {
            match powers.surroundings.vault.has(&name) {
                Ok(true) => Ok(()),
                Ok(false) => Err(Refusal::NotFound(format!(
                    "{name} is not set: hookwell secret set {name} --host HOST"
                ))),
                Err(error) => Err(Refusal::Failed(error.to_string())),
            }
        };
        powers.note("secret", &name, &opened)?;
        Ok(match opened {
            Ok(()) => Ok(self.table.push(Handle(name))?),
            Err(refusal) => Err(refusal),
        })
    }
}

impl HostSecret for Cell {
    fn drop(&mut self, handle: Resource<Handle>) -> wasmtime::Result<()> {
        Ok(self.table.delete(handle).map(drop)?)
    }
}
