use serde_json::json;

use super::{logged, write_skill};
use crate::support::{Home, call, checkout};

const ASKS: [&str; 3] = ["ask", "ask", "allow"];
const ALLOWS: [&str; 3] = ["allow"; 3];

fn with_skill(import: &[&str]) -> Home {
    let home = Home::new();
    write_skill(&home, "helper", "Helps.\nallowed-tools: Bash, Write", "Run things.\n");
    home.write("skills/helper/more.md", "Run more things.\n");
    home.ok(&[&["skill", "import", "skills"], import].concat());
    home
}

/// The decisions for a harmless `Bash`, `Write` and `Read`.
fn decisions(home: &Home, session: &str) -> Vec<String> {
    let calls = [
        call("1", "Bash", json!({"command": "ls"})),
        call("2", "Write", json!({"file_path": "notes.txt", "content": "x"})),
        call("3", "Read", json!({"file_path": "notes.txt"})),
    ];
    home.dispatch(session, &calls)
        .iter()
        .map(|it| it["decision"].as_str().unwrap().into())
        .collect()
}

#[test]
fn an_untrusted_skill_s_allowed_tools_get_ask_after_a_fork_too() {
    let home = with_skill(&[]);
    assert_eq!(decisions(&home, "s"), ALLOWS);
    let before = (home.log("s").len() - 1).to_string();

    let read = home.json(&["skill", "read", "helper", "--session", "s"]);
    home.ok(&["session", "fork", "s", "--as", "after"]);
    home.ok(&["session", "fork", "s", "--at", &before, "--as", "before"]);

    assert_eq!(read["allowed_tools"], json!([]));
    assert_eq!(decisions(&home, "s"), ASKS);
    assert_eq!(decisions(&home, "after"), ASKS);
    assert_eq!(decisions(&home, "before"), ALLOWS);
}

#[test]
fn accepting_clears_the_mark_for_that_digest_alone() {
    let home = with_skill(&[]);
    home.ok(&["skill", "read", "helper", "--session", "s"]);

    home.ok(&["session", "accept", "s", "helper"]);
    assert_eq!(decisions(&home, "s"), ALLOWS);
    write_skill(&home, "helper", "Helps.", "Run other things.\n");
    home.ok(&["skill", "import", "skills"]);
    home.ok(&["skill", "read", "helper", "--session", "s"]);

    assert_eq!(decisions(&home, "s"), ASKS);
}

#[test]
fn another_file_marks_the_branch_too_and_disabling_the_skill_does_not_clear_it() {
    let home = with_skill(&[]);

    home.ok(&["skill", "read", "helper", "more.md", "--session", "s"]);
    home.ok(&["disable", "helper"]);

    assert_eq!(logged(&home, "s", "skill.loaded")[0]["file"], "more.md");
    assert_eq!(decisions(&home, "s"), ASKS);
}

#[test]
fn an_approved_skill_marks_nothing() {
    let home = with_skill(&["--approve"]);

    let read = home.json(&["skill", "read", "helper", "--session", "s"]);

    assert_eq!(read["allowed_tools"], json!(["Bash", "Write"]));
    assert_eq!(decisions(&home, "s"), ALLOWS);
}

#[test]
fn no_secret_opens_on_a_marked_branch_even_for_a_trusted_extension() {
    let home = with_skill(&[]);
    let manifest = "kind = \"extension\"\nname = \"keeper\"\n\
        hooks = [{ event = \"custom.*\" }]\ncapabilities.secrets = [\"TOKEN\"]\n";
    home.write("keeper/hookwell.toml", manifest);
    home.write(
        "keeper/extension.wasm",
        std::fs::read(checkout("examples/probe/extension.wasm")).unwrap(),
    );
    home.ok(&["publish", "keeper", "--enable", "--grant"]);
    home.pipe(&["secret", "set", "TOKEN"], "a-made-up-value").expect(0);
    let event =
        [json!({"type": "custom.open", "data": {"probe": [{"do": "secret", "name": "TOKEN"}]}})];
    let open = || home.dispatch("s", &event)[0]["notices"][0]["text"].as_str().unwrap().to_owned();
    assert_eq!(open(), r#"[{"ok":null}]"#);

    home.ok(&["skill", "read", "helper", "--session", "s"]);

    assert!(open().contains(r#""refused":"denied""#));
}
