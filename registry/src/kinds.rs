//! Where the rules for skills and prompts join the registry.

use hookwell_journal::Fault;

use crate::{Batch, Described, Error, Files, Manifest, PackageName};

fn unsupported(kind: &str) -> Box<dyn Fault> {
    Box::new(Error::invalid("kind", kind, "only extensions can be published so far"))
}

pub(crate) fn describe(_: &Files, _: &str) -> Result<Described, Box<dyn Fault>> {
    Err(unsupported("skill"))
}

pub(crate) fn admit(_: &Manifest, _: &Files, _: &Batch) -> Result<(), Box<dyn Fault>> {
    Err(unsupported("prompt"))
}

pub(crate) fn retest(_: &Batch, _: &[PackageName]) -> Result<(), Box<dyn Fault>> {
    Err(unsupported("prompt"))
}
