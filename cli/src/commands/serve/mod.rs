//! The JSON-RPC server, its schema and its tokens.

mod listen;
mod token;

use std::io::Write;

use crate::context::Context;
use crate::failure::{Failure, Result};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve JSON-RPC to agent runtimes
    Serve(listen::Serve),
    /// Print the JSON-RPC API as an OpenRPC document
    Schema,
    /// Make, list and revoke the tokens that network listeners ask for
    #[command(subcommand)]
    Token(token::Command),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Serve(serve) => serve.run(context),
            Self::Token(command) => command.run(context),
            Self::Schema => {
                let schema = format!("{:#}\n", hookwell_server::rpc::schema());
                std::io::stdout().write_all(schema.as_bytes()).map_err(Failure::stdout)
            }
        }
    }
}
