//! The author's loop.

mod build;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build an extension's component from its source
    Build(build::Build),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Build(command) => command.run(context),
        }
    }
}
