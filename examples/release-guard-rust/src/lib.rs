//! Denies the shell commands that the setting `blocked` names.

use hookwell_guest::{Action, Context, Event, Extension, Result, state};

struct Guard;

impl Extension for Guard {
    fn gate(event: &Event, context: &Context) -> Result<Vec<Action>> {
        let command = event.command().unwrap_or_default();
        let Some(found) = context.setting_list("blocked").find(|text| command.contains(text))
        else {
            return Ok(vec![]);
        };
        let attempt = state::get("attempts")?.unwrap_or(0) + 1;
        state::set("attempts", &attempt)?;
        Ok(vec![Action::deny(format!("{found} is blocked here (attempt {attempt})"))])
    }
}

hookwell_guest::export!(Guard);
