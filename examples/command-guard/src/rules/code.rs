//! Inline programs in other languages: calls that hand a literal to a shell, or delete a tree.

use super::{files, verbs};
use crate::args::Args;
use crate::policy::Judged;
use crate::shell::Shell;
use crate::text::is_one_of;

const SHELL_CALLS: &str = "system popen Popen run call check_call check_output getoutput exec \
    execSync shell_exec passthru";
const DELETE_CALLS: &str = "rmtree rmSync rmdirSync rm_rf rm_r remove_tree";

pub fn judge(shell: &mut Shell<'_>, program: &str, words: &[String], stdin: &str) -> Judged {
    let inline = match program {
        "node" | "bun" | "perl" | "ruby" => "-e -E -p --eval",
        "php" => "-r",
        _ if program.starts_with("python") => "-c",
        _ => return Ok(()),
    };
    let (options, rest) = Args::leading(words, inline);
    let code = match (options.value(inline), rest.split_first()) {
        (Some(code), _) => code.to_owned(),
        (None, Some((script, words))) if script != "-" => {
            verbs::judge(shell, crate::text::base_name(script), words)?;
            shell.written(script).unwrap_or_default()
        }
        _ => stdin.to_owned(),
    };
    shell.flag_if_downloaded(&code)?;
    shell.spend(code.len())?;
    let mut rest = code.as_str();
    while let Some(at) = rest.find(['\'', '"', '#']) {
        let (before, from_mark) = rest.split_at(at);
        if from_mark.starts_with('#') {
            rest = from_mark.split_once('\n').map_or("", |(_, after)| after);
            continue;
        }
        let literal;
        (literal, rest) = string_at(from_mark);
        rest = call(shell, before, literal, rest)?;
    }
    Ok(())
}

/// Judges a string by the call that it is the first argument of, and gives the code after it.
fn call<'c>(shell: &mut Shell<'_>, before: &str, literal: &str, after: &'c str) -> Judged<&'c str> {
    let is_list = before.trim_end().ends_with('[');
    let before = before.trim_end_matches([' ', '\n', '[']);
    let before = before.strip_suffix("(os.path.expanduser(").unwrap_or(before);
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let function = before.trim_end_matches('(').rsplit(is_gap).next().unwrap_or_default();
    if is_one_of(function, DELETE_CALLS) && !after.trim_start().starts_with('+') {
        files::delete(shell, &shell.policy.places.with_home(literal), true)?;
    } else if is_one_of(function, SHELL_CALLS) && is_list {
        let (mut words, mut rest) = (vec![literal.to_owned()], after);
        while let Some(next) = rest.strip_prefix(',').map(str::trim_start)
            && next.starts_with(['\'', '"'])
        {
            let word;
            (word, rest) = string_at(next);
            words.push(word.to_owned());
        }
        shell.run(&words, "")?;
        return Ok(rest);
    } else if is_one_of(function, SHELL_CALLS) {
        shell.child_script(literal, "")?;
    }
    Ok(after)
}

/// The inside of the string that starts `text`, and what follows it.
fn string_at(text: &str) -> (&str, &str) {
    let is_triple = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, inside) = text.split_at(if is_triple { 3 } else { 1 });
    let mut ends = inside.match_indices(quote).map(|(at, _)| at);
    match ends.find(|at| !inside[..*at].ends_with('\\')) {
        Some(at) => (&inside[..at], &inside[at + quote.len()..]),
        None => (inside, ""),
    }
}
