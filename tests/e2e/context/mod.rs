//! Contexts, Pi files and compaction, through the binary and beside real Pi.

mod compacting;
mod pi_files;
mod reference;
mod summarisers;

use serde_json::{Value, json};

use crate::support::{Home, call};

fn said(role: &str, text: &str) -> Value {
    json!({"type": format!("{role}.message"), "data": {"text": text}})
}

/// Turns of about 450 tokens each, in which nothing worth keeping is said.
fn busy_work(turns: usize) -> Vec<Value> {
    let output = "the listing goes on and says nothing new here ".repeat(48);
    let turn = |number| {
        let id = format!("call_{number}");
        let result = json!({"type": "tool.after", "data": {"call_id": id, "tool": "read", "output": output}});
        [
            said("user", "Thanks, carry on."),
            call(&id, "read", json!({})),
            result,
            said("assistant", "I have read it."),
        ]
    };
    (0..turns).flat_map(turn).collect()
}

/// A home whose session `shop` has a constraint, a task and a number, and about 2,800 tokens.
fn shop() -> Home {
    let home = Home::new();
    let opening = "I run a lamp shop. Leave the prices alone. I still owe Dana the refund. It was order 48213.";
    home.dispatch("shop", &[vec![said("user", opening)], busy_work(6)].concat());
    home
}

fn configure(home: &Home, settings: &str) {
    std::fs::write(home.path().join("config.toml"), settings).unwrap();
}

fn records(home: &Home, session: &str, kind: &str) -> Vec<Value> {
    home.log(session).into_iter().filter(|record| record["type"] == kind).collect()
}
