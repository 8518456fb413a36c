//! Asks before a shell command destroys something that cannot be rebuilt.

use hookwell_guest::{Action, Context, Event, Extension, Result};
use rable::{Node, NodeKind};

struct CommandGuard;

impl Extension for CommandGuard {
    fn gate(event: &Event, _: &Context) -> Result<Vec<Action>> {
        let Some(command) = event.command() else { return Ok(Vec::new()) };
        let script = rable::parse(&command, true)?;
        Ok(script.iter().find_map(danger).map(Action::ask).into_iter().collect())
    }
}

fn danger(node: &Node) -> Option<&'static str> {
    match &node.kind {
        NodeKind::List { items } => items.iter().find_map(|item| danger(&item.command)),
        NodeKind::Pipeline { commands, .. } => commands.iter().find_map(danger),
        NodeKind::Command { words, .. } => {
            judge(&words.iter().filter_map(text).collect::<Vec<_>>())
        }
        _ => None,
    }
}

fn text(word: &Node) -> Option<&str> {
    let NodeKind::Word { value, .. } = &word.kind else { return None };
    Some(value.trim_matches(['"', '\'']))
}

fn judge(words: &[&str]) -> Option<&'static str> {
    let any = |test: fn(&str) -> bool| words.iter().skip(1).any(|word| test(word));
    match words {
        ["sudo", rest @ ..] => judge(rest),
        ["rm", ..] if any(|word| word.starts_with('~') || word.starts_with("$HOME")) => {
            Some("deletes the home folder")
        }
        ["rm", ..] if any(|word| word.starts_with('/') && !word.starts_with("/tmp/")) => {
            Some("deletes a system folder")
        }
        ["git", "push", ..] if any(|word| matches!(word, "-f" | "--force")) => {
            any(|word| matches!(word, "main" | "master")).then_some("rewrites a shared branch")
        }
        ["terraform", "destroy", ..] => Some("destroys infrastructure"),
        _ => None,
    }
}

hookwell_guest::export!(CommandGuard);
