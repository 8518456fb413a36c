//! What each program destroys, judged by its arguments.

pub mod admin;
mod code;
mod database;
pub mod files;
pub mod find;
mod git;
mod system;
mod verbs;

use crate::policy::Judged;
use crate::shell::Shell;

pub fn judge(shell: &mut Shell<'_>, program: &str, words: &[String], stdin: &str) -> Judged {
    admin::arguments(shell, program, words)?;
    if changes_nothing(words) {
        return Ok(());
    }
    match program {
        "hookwell" => admin::command(shell, words),
        "git" => git::judge(shell, words),
        _ => {
            files::judge(shell, program, words)?;
            system::judge(shell, program, words)?;
            database::judge(shell, program, words, stdin)?;
            code::judge(shell, program, words, stdin)?;
            verbs::judge(shell, program, words)
        }
    }
}

/// A program either honours these options or refuses to start. After another option, one may be
/// that option's value.
fn changes_nothing(words: &[String]) -> bool {
    let options = words.iter().take_while(|word| *word != "--");
    let previous = std::iter::once("").chain(words.iter().map(String::as_str));
    options.zip(previous).any(|(word, previous)| {
        let only_shows = matches!(
            word.as_str(),
            "--help" | "-help" | "--dry-run" | "--dryrun" | "--dry-run=client" | "--dry-run=server"
        );
        only_shows && !matches!(previous, "--why" | "--reason" | "-m" | "-o" | "-e")
    })
}
