//! What a tool call does to a project: which files it changes, and whether it checks them.
//! Shared by the guests that care.

mod shell;
mod turn;

use hookwell_guest::{Context, Event};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

pub use turn::{Calls, is_finish};

/// One thing that a call does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Writes a file. The path is relative to the project, or absolute if it is outside.
    Edit(String),
    /// Deletes or moves away a file or folder.
    Remove(String),
    /// Runs tests, a build, a type checker or a linter.
    Check {
        /// Its exit status is not the call's, as in `make test | tail`.
        masked: bool,
    },
}

/// What the call of a `tool.before` would do, in order. The settings `check_commands` and
/// `check_tools` add to what counts as a check.
pub fn work_of(event: &Event, context: &Context) -> Vec<Work> {
    let tool = event.tool().unwrap_or_default().to_ascii_lowercase();
    if context.is_class("shell") {
        event.command().map(|command| shell::work_of(&command, context)).unwrap_or_default()
    } else if context.is_class("write") {
        event.paths().into_iter().map(|path| Work::Edit(project_path(path, context))).collect()
    } else if matches_any(&tool, context.setting_list("check_tools")) {
        vec![Work::Check { masked: false }]
    } else {
        Vec::new()
    }
}

/// One spelling for a file: without `.` and `..`, and relative if it is in the project.
pub fn project_path(path: &str, context: &Context) -> String {
    let slashed = |path: &str| path.replace('\\', "/");
    let (path, cwd) = (slashed(path), slashed(context.cwd.as_deref().unwrap_or_default()));
    let cwd = cwd.trim_end_matches('/');
    let is_absolute = path.starts_with(['/', '~']) || path.get(1..3) == Some(":/");
    let whole = if is_absolute || cwd.is_empty() { path } else { format!("{cwd}/{path}") };
    let mut names: Vec<&str> = Vec::new();
    for name in whole.split('/') {
        match (name, names.last()) {
            (".", _) | ("", Some(_)) | ("..", Some(&"")) => {}
            ("..", Some(last)) if *last != ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    let whole = names.join("/");
    let inside = whole.strip_prefix(cwd).and_then(|rest| rest.strip_prefix('/'));
    inside.filter(|_| !cwd.is_empty()).unwrap_or(&whole).to_owned()
}

/// Whether `path` matches one of `patterns`, in any letter case. `*` matches any text, slashes
/// too, and a pattern may match from any folder on: `tests/*` matches `a/tests/b`.
pub fn path_matches<'a>(path: &str, mut patterns: impl Iterator<Item = &'a str>) -> bool {
    let path = format!("/{}", path.trim_start_matches('/').to_ascii_lowercase());
    patterns.any(|pattern| {
        let pattern = format!("*/{}", pattern.trim_start_matches('/').to_ascii_lowercase());
        WildMatch::new(&pattern).matches(&path)
    })
}

fn matches_any<'a>(text: &str, mut patterns: impl Iterator<Item = &'a str>) -> bool {
    patterns.any(|pattern| WildMatch::new(pattern).matches(text))
}

/// Up to three paths for a sentence, sorted: `a, b, c and 2 more`.
pub fn listed(paths: &[String]) -> String {
    let mut paths = paths.to_vec();
    paths.sort_unstable();
    let short = |path: &String| path.chars().filter(|c| !c.is_control()).take(120).collect();
    let named = paths.iter().take(3).map(short).collect::<Vec<String>>().join(", ");
    match paths.len().saturating_sub(3) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Adds `path` to a list kept in state, which forgets its oldest entry rather than grow for ever.
pub fn remember(paths: &mut Vec<String>, path: String) {
    const MOST_PATHS: usize = 32;
    if !paths.contains(&path) {
        paths.push(path);
        paths.drain(..paths.len().saturating_sub(MOST_PATHS));
    }
}
