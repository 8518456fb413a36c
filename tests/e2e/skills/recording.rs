use serde_json::json;

use super::model::{Endpoint, reply, response};
use super::prompts::write_prompt;
use crate::support::{Home, Ran};

const MODEL: &str = "[prompt.model]\nname = \"scripted\"\ntemperature = 0\n";
const CASES: &str = r#"
[[case]]
name = "one"
vars.n = 1
reply.json = { n = 1.0 }

[[case]]
name = "two"
vars.n = 2
reply.json = '{"n": 3}'
"#;

/// Replies with the prompt's last digit, so the case "two" fails.
fn echo() -> Endpoint {
    Endpoint::new(|_, request| {
        let last = request["messages"][0]["content"].as_str().unwrap().chars().last().unwrap();
        reply(format!("```json\n{{\"n\": {last}, \"more\": true}}\n```"), "stop")
    })
}

fn record(home: &Home, folder: &str, endpoint: &Endpoint) -> Ran {
    home.run(&["--json", "prompt", "test", folder, "--record", "--url", &endpoint.url])
}

fn manifest(threshold: f64) -> String {
    format!("[prompt]\nthreshold = {threshold}\n{MODEL}")
}

#[test]
fn recorded_replies_are_judged_against_the_threshold_without_a_model() {
    let (home, endpoint) = (Home::new(), echo());
    write_prompt(&home, "p", "1.0.0", &manifest(0.51), "Say {{ n }}", CASES);

    let report = record(&home, "p", &endpoint).expect(1).json();

    assert_eq!(
        report["cases"][1]["failures"],
        json!([{"check": "reply.json.n", "expected": 3, "actual": 2}])
    );
    home.run(&["publish", "p"]).expect(1).says("1 of 2 cases pass");
    write_prompt(&home, "p", "1.0.0", &manifest(0.5), "Say {{ n }}", CASES);
    home.ok(&["publish", "p"]);
    record(&home, "p", &endpoint).expect(0);
    assert_eq!(endpoint.count(), 2);
}

#[test]
fn a_changed_text_or_setting_cannot_pass_on_old_replies_at_any_threshold() {
    let (home, endpoint) = (Home::empty(), echo());
    write_prompt(&home, "p", "1.0.0", &manifest(0.0), "Say {{ n }}", CASES);
    record(&home, "p", &endpoint).expect(0);

    for (manifest, template) in [
        (manifest(0.0), "Say{{ ' now' if n == 2 else '' }} {{ n }}"),
        (manifest(0.0).replace("temperature = 0", "temperature = 1"), "Say {{ n }}"),
        (manifest(0.0).replace("scripted", "other"), "Say {{ n }}"),
        (manifest(0.0) + "[prompt.reply]\ntype = \"object\"", "Say {{ n }}"),
    ] {
        write_prompt(&home, "p", "1.0.0", &manifest, template, CASES);
        assert!(home.run(&["prompt", "test", "p"]).expect(1).stdout.contains("no reply recorded"));
    }
    record(&home, "p", &endpoint).expect(0);
    assert_eq!(
        std::fs::read_to_string(home.scratch("p/replies.jsonl")).unwrap().lines().count(),
        2
    );
}

#[test]
fn a_dependency_carries_the_replies_that_its_dependents_need() {
    let (home, endpoint) = (Home::new(), echo());
    write_prompt(&home, "verb", "1.0.0", "", "Say", "");
    home.ok(&["publish", "verb", "--enable"]);
    let needs = format!("[dependencies]\nverb = \"^1\"\n{}", manifest(0.5));
    write_prompt(&home, "p", "1.0.0", &needs, "{% include 'verb' %} {{ n }}", CASES);
    record(&home, "p", &endpoint).expect(0);
    home.ok(&["publish", "p", "--enable"]);
    write_prompt(&home, "verb", "1.1.0", "", "Repeat", "");

    home.run(&["publish", "verb", "--enable"]).expect(1).says("no reply recorded");
    record(&home, "verb", &endpoint).expect(0);
    home.ok(&["publish", "verb", "--enable"]);

    assert_eq!(home.ok(&["prompt", "render", "p", "--var", "n=5"]), "Repeat 5\n");
}

#[test]
fn recording_uses_the_configured_key_and_keeps_what_it_got_before_a_failure() {
    let home = Home::new();
    let endpoint = Endpoint::new(|number, _| {
        if number == 0 { reply("{\"n\": 1}", "stop") } else { response(401, "", "{}") }
    });
    let config = std::fs::read_to_string(home.path().join("config.toml")).unwrap_or_default();
    home.write(
        "home/config.toml",
        format!("{config}\n[model]\nurl = \"{}\"\napi_key_env = \"TEST_KEY\"\n", endpoint.url),
    );
    write_prompt(&home, "p", "1.0.0", MODEL, "Say {{ n }}", CASES);
    let mut command = home.command(&["prompt", "test", "p", "--record"]);

    Ran::of(command.env_remove("TEST_KEY"), b"").expect(1).says("$TEST_KEY");
    Ran::of(command.env("TEST_KEY", "made-up"), b"").expect(1).says("status 401");

    assert!(endpoint.asked.lock().unwrap()[0].head.contains("authorization: Bearer made-up"));
    let report = home.run(&["--json", "prompt", "test", "p"]).expect(1).json();
    assert_eq!((&report["passed"], &report["unrecorded"]), (&json!(1), &json!(1)));
}

#[test]
fn a_written_reply_is_reported_as_such_and_recording_replaces_it() {
    let (home, endpoint) = (Home::empty(), echo());
    write_prompt(&home, "p", "1.0.0", &manifest(0.5), "Say {{ n }}", CASES);
    record(&home, "p", &endpoint).expect(0);
    let replies = std::fs::read_to_string(home.scratch("p/replies.jsonl")).unwrap();
    home.write("p/replies.jsonl", replies.replacen('{', "{\"written\":true,", 1));

    let report = home.ok(&["prompt", "test", "p"]);

    assert!(
        report.contains("1 replies were written")
            && report.contains("of the 1 recorded ones, 0 pass")
    );
    assert_eq!(record(&home, "p", &endpoint).expect(0).json()["written"], 0);
    assert_eq!(endpoint.count(), 3);
}
