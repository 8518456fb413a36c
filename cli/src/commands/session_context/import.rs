//! `session import`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hookwell::SessionId;
use hookwell::session::pi::{ImportOptions, MAX_FILE_BYTES, PiError};

use crate::context::Context;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// The agent that wrote it
    #[arg(long, default_value = "pi", ignore_case = true)]
    format: Format,
    /// The new session's id
    #[arg(long = "as", value_name = "ID")]
    id: SessionId,
    /// Leave broken lines out and list them, instead of importing nothing
    #[arg(long)]
    skip_bad_lines: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Pi,
}

impl Args {
    pub fn run(self, context: &Context) -> Result {
        let Format::Pi = self.format;
        let mut options = ImportOptions::default();
        options.skip_bad_lines = self.skip_bad_lines;
        let report = context.tenant()?.import_pi(&self.id, &read(&self.file)?, &options)?;
        for skipped in &report.skipped {
            context.warn(format_args!("left out {skipped}"));
        }
        for warning in &report.warnings {
            context.warn(warning);
        }
        context.print(&report, || {
            format!(
                "imported {} entries as session {}\n  events: {}, tool calls: {}, branches: {}",
                report.entries, report.session, report.events, report.tool_calls, report.branches
            )
        })
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let limit = MAX_FILE_BYTES as u64;
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin().lock())
    } else {
        let file = File::open(path).map_err(Failure::io("read", path))?;
        if file.metadata().is_ok_and(|about| about.len() > limit) {
            return Err(PiError::TooLarge.into());
        }
        Box::new(file)
    };
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(Failure::io("read", path))?;
    Ok(bytes)
}
