//! The interpreters that scripts share, built once for each machine.

use std::error::Error;
use std::path::Path;

use hookwell::InterpreterBuilder;
use hookwell::registry::{Digest, Interpreter};
use hookwell_guest::sources::{self, Files};

use super::tools::cached;
use super::{javascript, python, write_sdk};
use crate::commands::author::project::{GENERATED, Language, save};
use crate::failure::{Failure, Result};

pub struct Builder;

type Make = fn(&Path) -> Result<Vec<u8>>;

/// The SDK's language, the tools' versions, the SDK, and what builds with them.
fn parts(of: Interpreter) -> (Language, &'static str, Files, Make) {
    match of {
        Interpreter::Python => {
            (Language::Python, python::TOOLS, sources::PYTHON, python::interpreter)
        }
        Interpreter::JavaScript => {
            (Language::Js, javascript::TOOLS, sources::JS, javascript::interpreter)
        }
    }
}

impl InterpreterBuilder for Builder {
    fn recipe(&self, interpreter: Interpreter) -> Digest {
        let (_, tools, sdk, _) = parts(interpreter);
        let texts = [tools, sources::WIT, sources::INTERPRETER_WIT, sources::JS_BUILD];
        let texts: Vec<_> = texts.into_iter().chain(sdk.iter().map(|(_, text)| *text)).collect();
        Digest::of(texts.join("\0").as_bytes())
    }

    fn build(
        &self,
        interpreter: Interpreter,
    ) -> std::result::Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
        const FILE: &str = "interpreter.wasm";
        let (language, _, _, make) = parts(interpreter);
        let recipe = self.recipe(interpreter).short();
        let folder =
            cached(&format!("{interpreter}-interpreter-{recipe}").to_lowercase(), |dir| {
                write_sdk(dir, language)?;
                let worlds = [sources::WIT, sources::INTERPRETER_WIT].join("\n");
                save(&dir.join(GENERATED).join("wit/extension.wit"), worlds)?;
                save(&dir.join(FILE), make(dir)?)
            })?;
        Ok(std::fs::read(folder.join(FILE))
            .map_err(Failure::io("read the interpreter in", &folder))?)
    }
}
