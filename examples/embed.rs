//! An agent runtime's use of Hookwell, whole: `cargo run --example embed`.

use hookwell::{Decision, Event, Host};
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A real runtime opens its user's home: `Host::open(Host::default_home()?)`.
    let home = tempfile::tempdir()?;
    let host = Host::init(&home)?;
    let session = host.session("first")?;
    session.dispatch(Event::new("user.message", &json!({"text": "Free some disk space."}))?)?;

    // The model proposes two commands. The runtime asks before it runs each.
    for (id, command) in [("1", "du -sh ."), ("2", "rm -rf ~/Documents")] {
        let call = json!({"call_id": id, "tool": "bash", "input": {"command": command}});
        let outcome = session.dispatch(Event::new("tool.before", &call)?)?;
        let (output, is_error) = match outcome.decision {
            Decision::Allow => ("(what the command printed)".to_owned(), false),
            _ => (outcome.reason.unwrap_or_default(), true),
        };
        println!("{:<5} {command}: {output}", outcome.decision.as_str());
        let result = json!({"call_id": id, "tool": "bash", "output": output, "is_error": is_error});
        session.dispatch(Event::new("tool.after", &result)?)?;
    }

    session.close()?;
    println!("{}", session.tenant().sessions().verify(session.id())?);
    Ok(())
}
