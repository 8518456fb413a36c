use std::fs;

use super::User;
use crate::support::BINARY;

/// Each check as `subject status: message`.
fn findings(user: &User, status: i32) -> String {
    let report = user.run(&["doctor", "--json"]).expect(status).json();
    assert_eq!(report["ok"], status == 0);
    let text = |check: &serde_json::Value, name: &str| check[name].as_str().unwrap().to_owned();
    let line = |check| {
        format!(
            "{} {}: {}\n",
            text(check, "subject"),
            text(check, "status"),
            text(check, "message")
        )
    };
    report["checks"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn doctor_says_what_is_connected() {
    let user = User::new();
    for args in [&["connect", "codex"][..], &["connect", "pi"], &["connect", "gemini", "--project"]]
    {
        user.run(args).expect(0);
    }

    let found = findings(&user, 0);

    let statuses: Vec<_> = found.lines().map(|line| line.split_once(':').unwrap().0).collect();
    assert_eq!(
        statuses,
        ["home ok", "guards ok", "claude-code absent", "codex ok", "gemini ok", "pi ok"]
    );
    assert!(user.run(&["doctor"]).stdout.contains("hookwell connect claude-code"));
}

#[test]
fn doctor_names_each_way_in_which_a_connection_breaks() {
    let user = User::new();
    let (claude, codex, gemini) =
        (".claude/settings.json", ".codex/config.toml", ".gemini/settings.json");
    let breakages = [
        ("claude-code", claude, BINARY, "/gone/hookwell", "/gone/hookwell, which is not there"),
        ("claude-code", claude, "--home ", "--home /gone", "another home, /gone"),
        ("claude-code", claude, "\"PreToolUse\"", "\"Setup\"", "does not see every PreToolUse"),
        (
            "claude-code",
            claude,
            "\"hooks\": {",
            "\"disableAllHooks\": true, \"hooks\": {",
            "disableAllHooks",
        ),
        ("claude-code", claude, "\"hooks\": {", "\"hooks\" {", "line 2"),
        ("codex", codex, "sha256:", "sha256:0", "untrusted"),
        ("codex", codex, "trusted_hash", "enabled = false\ntrusted_hash", "disabled"),
        ("codex", codex, "[hooks.state", "features.hooks = false\n[hooks.state", "features.hooks"),
        ("codex", ".codex/hooks.json", "{", "{ // mine", "no comments"),
        ("gemini", gemini, "{", "{\"hooksConfig\": {\"enabled\": false},", "hooksConfig.enabled"),
        (
            "gemini",
            gemini,
            "{",
            "{\"hooksConfig\": {\"disabled\": [\"hookwell\"]},",
            "hooksConfig.disabled",
        ),
        (
            "pi",
            ".pi/agent/extensions/hookwell/pi/src/gates.ts",
            "block: true",
            "block: false",
            "not this version's",
        ),
    ];
    for (runtime, file, from, to, expected) in breakages {
        user.run(&["connect", runtime]).expect(0);
        let sound = user.read(file);
        user.write(file, sound.replacen(from, to, 1));

        let found = findings(&user, 1);

        let names_it =
            |line: &str| line.starts_with(&format!("{runtime} broken")) && line.contains(expected);
        assert!(found.lines().any(names_it), "{expected} is not in {found}");
        user.write(file, sound);
    }
    findings(&user, 0);
}

#[test]
fn doctor_warns_of_no_guard_and_a_double_connection_and_fails_on_a_broken_home() {
    let user = User::new();
    user.0.ok(&["disable", "hookwell/command-guard"]);
    user.run(&["connect", "claude-code"]).expect(0);
    user.run(&["connect", "claude-code", "--project"]).expect(0);

    let found = findings(&user, 0);
    assert!(found.contains("guards warning") && found.contains("judged twice"), "{found}");

    fs::write(user.0.path().join("config.toml"), "durability = ").unwrap();
    assert!(findings(&user, 1).starts_with("home broken"));
}
