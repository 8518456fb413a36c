//! Asks before a shell command destroys something that cannot be rebuilt.
//!
//! [`shell`] follows the command line as a shell would, without running anything, and hands each
//! program with its expanded arguments to [`rules`]. This guards against slips. It is not a
//! security boundary: a script on disk can do anything unseen.

mod args;
mod places;
mod policy;
mod rules;
mod shell;
#[cfg(test)]
mod tests;
mod text;

use hookwell_guest::{Action, Context, Event, Extension, Result, Value};

use policy::{Judged, Policy};
use shell::Shell;

pub struct CommandGuard;

impl Extension for CommandGuard {
    fn gate(event: &Event, context: &Context) -> Result<Vec<Action>> {
        Ok(match judge(event, context) {
            Ok(()) => Vec::new(),
            Err(danger) => vec![Action::ask(danger.reason)],
        })
    }
}

fn judge(event: &Event, context: &Context) -> Judged {
    let policy = Policy::new(context);
    let mut shell = Shell::new(&policy);
    let input = event.input();
    let folders = ["workdir", "cwd", "dir_path", "directory"];
    if let Some(folder) = folders.iter().find_map(|name| input[name].as_str()) {
        shell.change_folder(&policy.places.with_home(folder));
    }
    if context.is_class("write") {
        let judge = |path| rules::admin::write(&shell, &policy.places.with_home(path));
        return event.paths().into_iter().try_for_each(judge);
    }
    match event.command().or_else(|| command_under_another_name(input).map(Into::into)) {
        Some(command) => shell.script(&command, "").map(drop),
        None => Ok(()),
    }
}

/// Tools spell the field in many ways. Codex types `chars` into a shell that is already running.
fn command_under_another_name(input: &Value) -> Option<&str> {
    const NAMES: [&str; 7] =
        ["command", "commandline", "cmd", "cmdline", "script", "shellcommand", "chars"];
    let is_command = |name: &str| NAMES.contains(&&*name.replace(['_', '-'], "").to_lowercase());
    input.as_object()?.iter().filter(|(name, _)| is_command(name)).find_map(|(_, it)| it.as_str())
}

hookwell_guest::export!(CommandGuard);
