//! Keeps an agent from changing the files that the admin names, with a file tool or with the usual
//! shell commands. It judges names: it cannot see through a link, a variable or a script.

use agent_work::{Work, listed, path_matches, work_of};
use hookwell_guest::{Action, Context, Event, Extension, Result};

struct ProtectedPaths;

impl Extension for ProtectedPaths {
    fn gate(event: &Event, context: &Context) -> Result<Vec<Action>> {
        let protected = |work| match work {
            Work::Edit(path) | Work::Remove(path) => is_protected(&path, context).then_some(path),
            Work::Check { .. } => None,
        };
        let paths: Vec<_> = work_of(event, context).into_iter().filter_map(protected).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let reason = format!("changes a protected path: {}", listed(&paths));
        let asks = context.settings["decision"] == "ask";
        Ok(vec![if asks { Action::ask(reason) } else { Action::deny(reason) }])
    }
}

fn is_protected(path: &str, context: &Context) -> bool {
    let is_under = |setting| {
        context
            .setting_list(setting)
            .map(|pattern| pattern.trim_end_matches('/'))
            .any(|pattern| path_matches(path, [pattern, &format!("{pattern}/*")].into_iter()))
    };
    is_under("paths") && !is_under("except")
}

hookwell_guest::export!(ProtectedPaths);
