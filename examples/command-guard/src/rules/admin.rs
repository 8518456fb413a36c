//! Hookwell's own admin commands and home, through which an agent could switch off its guards.

use crate::args::Args;
use crate::policy::{Family, Judged};
use crate::shell::Shell;
use crate::text::{is_one_of, shown};

const READERS: &str = "ls cat head tail less more wc stat file du df tree grep egrep rg jq diff \
    cmp sha256sum shasum test [ realpath readlink basename dirname";

/// Whatever is not known to be harmless asks, so a command added later does too.
pub fn command(shell: &Shell<'_>, words: &[String]) -> Judged {
    let args = Args::new(words, "--home --tenant --role --why");
    let (command, verb) = (args.operand(0), args.operand(1));
    let is_harmless = match command {
        _ if args.has("-h -V --version") => true,
        "" | "help" | "demo" | "completions" | "schema" | "doctor" | "stats" => true,
        "new" | "build" | "check" | "test" | "dev" | "pack" | "lock" => true,
        "list" | "search" | "show" | "diff" | "history" | "verify" | "uses" | "replay" => true,
        "run" | "hook" | "mcp" | "tool" | "prompt" => true,
        "serve" => args.value("--role") != Some("admin"),
        "key" => is_one_of(verb, "list export"),
        "trust" | "secret" | "remote" | "token" => verb == "list",
        "skill" => is_one_of(verb, "scan preview read list search check"),
        "session" => is_one_of(verb, "list show tree diff path verify context export search"),
        _ => false,
    };
    if is_harmless {
        return Ok(());
    }
    let named = shown(format!("{command} {verb}").trim_end());
    shell.flag(Family::Guard, format!("runs a Hookwell admin command: hookwell {named}"))
}

/// Any program that is given a path in the home may write there, unless it is a known reader.
pub fn arguments(shell: &Shell<'_>, program: &str, words: &[String]) -> Judged {
    if matches!(program, "hookwell" | "echo" | "printf") {
        return Ok(());
    }
    for word in words.iter().filter(|word| !word.is_empty()) {
        let value = word.split_once('=').map(|(_, value)| value);
        let path = value.or(Some(word.as_str()).filter(|word| !word.starts_with('-')));
        let Some(path) = path.filter(|path| is_in_home(shell, path)) else { continue };
        if is_one_of(program, READERS) { read(shell, path) } else { write(shell, path) }?;
    }
    Ok(())
}

pub fn write(shell: &Shell<'_>, word: &str) -> Judged {
    if is_in_home(shell, word) {
        shell.flag(Family::Guard, "changes Hookwell's home, where its guards and logs are kept")?;
    }
    Ok(())
}

pub fn read(shell: &Shell<'_>, word: &str) -> Judged {
    let path = shell.path(word);
    let first = shell.policy.places.in_hookwell_home(&path).and_then(|rest| rest.split('/').next());
    if first.is_some_and(|name| is_one_of(name, "keys seal-key.pem secrets tokens")) {
        shell.flag(Family::Guard, "reads Hookwell's keys or secrets")?;
    }
    Ok(())
}

fn is_in_home(shell: &Shell<'_>, word: &str) -> bool {
    shell.policy.places.in_hookwell_home(&shell.path(word)).is_some()
}
