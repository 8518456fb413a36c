//! The first tier: names and descriptions for a model's prompt, within a budget.

use serde::Serialize;

use super::document::MAX_DESCRIPTION;
use super::invisible::visible_line;

/// The budget for a runtime that does not know its model's window, in characters.
pub const DEFAULT_BUDGET: usize = 8_000;

/// Cut shorter than this, a description no longer says when to use the skill.
const SHORTEST: usize = 80;
const OPEN: &str = "<available_skills>\n";
const CLOSE: &str = "</available_skills>\n";
const ENTRY: [&str; 3] = ["<skill><name>", "</name><description>", "</description></skill>\n"];

/// The listing of skills for a model's prompt.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// XML of at most `budget` characters. Empty when there are no skills, or no room at all.
    pub text: String,
    /// The budget, in characters.
    pub budget: usize,
    /// The names in `text`.
    pub listed: Vec<String>,
    /// Those of them whose descriptions were cut.
    pub shortened: Vec<String>,
    /// The names that did not fit.
    pub omitted: Vec<String>,
}

/// Shortens the longest descriptions first, and then leaves out the last of `skills`.
pub(super) fn preview(skills: &[(&str, &str)], budget: usize) -> Preview {
    let markup: usize = ENTRY.iter().map(|part| part.len()).sum();
    let room = budget.saturating_sub(OPEN.len() + CLOSE.len());
    // For each skill that may fit: its fixed cost, and its description's length once escaped.
    let (mut sizes, mut least) = (Vec::new(), 0);
    let floor = |(fixed, length): (usize, usize)| fixed + length.min(SHORTEST);
    for (name, description) in skills {
        let length = visible_line(description).take(MAX_DESCRIPTION).map(width).sum();
        let size = (markup + name.chars().map(width).sum::<usize>(), length);
        if least + floor(size) > room {
            break;
        }
        least += floor(size);
        sizes.push(size);
    }
    let note_for = |listed: usize| note(skills.len() - listed);
    while least + note_for(sizes.len()).len() > room {
        let Some(size) = sizes.pop() else { break };
        least -= floor(size);
    }
    let note = note_for(sizes.len());
    let total =
        |cap: usize| sizes.iter().map(|(fixed, length)| fixed + cap.min(*length)).sum::<usize>();
    let caps: Vec<usize> =
        (SHORTEST..=sizes.iter().map(|size| size.1).max().unwrap_or(0)).collect();
    let cap =
        SHORTEST + caps.partition_point(|&cap| total(cap) + note.len() <= room).saturating_sub(1);

    let (listed, omitted) = skills.split_at(sizes.len());
    let names =
        |skills: &[(&str, &str)]| skills.iter().map(|(name, _)| (*name).to_owned()).collect();
    let mut preview =
        Preview { budget, listed: names(listed), omitted: names(omitted), ..Preview::default() };
    if skills.is_empty() || note.len() > room {
        return preview;
    }
    preview.text.push_str(OPEN);
    for (name, description) in listed {
        preview.text.push_str(ENTRY[0]);
        name.chars().for_each(|c| push_escaped(&mut preview.text, c));
        preview.text.push_str(ENTRY[1]);
        if push_within(&mut preview.text, description, cap) {
            preview.shortened.push((*name).to_owned());
        }
        preview.text.push_str(ENTRY[2]);
    }
    preview.text.push_str(&note);
    preview.text.push_str(CLOSE);
    preview
}

fn note(omitted: usize) -> String {
    match omitted {
        0 => String::new(),
        _ => format!(
            "<omitted>{omitted} more did not fit; search the skills to find them.</omitted>\n"
        ),
    }
}

/// Returns whether the description had to be cut.
fn push_within(text: &mut String, description: &str, cap: usize) -> bool {
    let shown: Vec<char> = visible_line(description).take(MAX_DESCRIPTION + 1).collect();
    let cut =
        shown.len() > MAX_DESCRIPTION || shown.iter().copied().map(width).sum::<usize>() > cap;
    let mut room = cap - usize::from(cut);
    for c in shown.into_iter().take(MAX_DESCRIPTION - usize::from(cut)) {
        let Some(left) = room.checked_sub(width(c)) else { break };
        room = left;
        push_escaped(text, c);
    }
    text.extend(cut.then_some('…'));
    cut
}

fn entity(c: char) -> Option<&'static str> {
    match c {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        _ => None,
    }
}

fn width(c: char) -> usize {
    entity(c).map_or(1, str::len)
}

fn push_escaped(text: &mut String, c: char) {
    match entity(c) {
        Some(entity) => text.push_str(entity),
        None => text.push(c),
    }
}
