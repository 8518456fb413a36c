//! The resident service, through the client that `connect` writes.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use hookwell_client::wire::{Request, TAKEN};

use super::*;
use crate::support::BINARY;

const CLIENT: &str = env!("CARGO_BIN_EXE_hookwell-hook");
const RISKY: &str = "rm -rf ~";

fn client_of(program: &Path, home: &Home) -> Command {
    let mut command = Command::new(program);
    command.arg("--home").arg(home.path()).args(["--tenant", "default", "hook", "claude-code"]);
    command.envs(home.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

fn through(command: &mut Command, payload: &Value) -> Value {
    Ran::of(command, payload.to_string().as_bytes()).expect(0).lines().pop().unwrap_or_default()
}

fn send(home: &Home, command: &str) -> Value {
    through(&mut client_of(Path::new(CLIENT), home), &shell_call("claude-code", command))
}

fn status(home: &Home) -> Value {
    home.json(&["service", "status"])
}

fn signal(name: &str, status: &Value) {
    let kill = format!("kill -{name} {}", status["pid"]);
    Ran::of(Command::new("sh").args(["-c", &kill]), b"").expect(0);
}

/// A process is a zombie once its first thread is, while the others still hold its socket.
fn has_ended(status: &Value) -> bool {
    let state = fs::read_to_string(format!("/proc/{}/status", status["pid"]));
    state.ok().is_none_or(|state| state.contains("State:\tZ") && state.contains("Threads:\t1\n"))
}

/// A hook that a slow start keeps waiting answers by itself, before the service listens.
fn started(home: &Home) -> Value {
    until("it has started", || status(home)["running"] == true);
    status(home)
}

#[test]
fn connect_writes_the_client_and_its_first_hook_starts_a_private_service() {
    let user = User::new();
    user.run(&["connect", "claude-code"]).expect(0);
    assert!(user.read(".claude/settings.json").contains(CLIENT));
    assert_eq!(status(&user.0)["running"], false);

    assert_eq!(send(&user.0, "ls"), Value::Null);
    assert_eq!(decision(&send(&user.0, RISKY)), Some("ask"));

    assert_eq!(status(&user.0)["hooks"], 2);
    assert_eq!(fs::metadata(user.0.path().join("service.sock")).unwrap().mode() & 0o777, 0o600);
    assert_eq!(user.0.json(&["service", "stop"])["stopped"], true);
    assert_eq!(status(&user.0)["running"], false);
    assert!(user.0.ok(&["session", "verify", SESSION]).contains("sealed"));
    assert_eq!(user.0.json(&["service", "stop"])["stopped"], false);
}

#[test]
fn hooks_that_start_together_share_one_service() {
    let home = Home::new();
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| send(&home, "ls")))));

    assert_eq!(logged(&home, "tool.before").len(), 8);
    assert_eq!(status(&home)["running"], true);
}

#[test]
fn the_hooks_own_process_answers_where_there_can_be_no_service() {
    let home = Home::new();
    let mut off = client_of(Path::new(CLIENT), &home);
    let answer = through(off.env("HOOKWELL_SERVICE", "Off"), &shell_call("claude-code", RISKY));
    assert_eq!((decision(&answer), &status(&home)["running"]), (Some("ask"), &json!(false)));

    fs::create_dir(home.path().join("service.sock")).unwrap();
    assert_eq!(decision(&send(&home, RISKY)), Some("ask"));
    assert!(status(&home)["why"].as_str().unwrap().contains("cannot listen at"));
    assert_eq!(logged(&home, "tool.before").len(), 2);
}

#[test]
fn a_service_that_dies_at_any_point_of_a_call_allows_nothing_and_doubles_nothing() {
    for dies_after in ["reading", "taking", "logging"] {
        let home = Home::new();
        let socket = home.path().join("service.sock");
        let dying = std::os::unix::net::UnixListener::bind(&socket).unwrap();
        std::thread::scope(|scope| {
            // It stands for a service, and has a real one do the logging.
            scope.spawn(|| {
                let (mut stream, _) = dying.accept().unwrap();
                let request = Request::read(&mut stream).unwrap();
                fs::remove_file(&socket).unwrap();
                send(&home, "ls");
                if dies_after != "reading" {
                    std::io::Write::write_all(&mut stream, &[TAKEN]).unwrap();
                }
                if dies_after == "logging" {
                    hookwell_client::ask(&socket, &request).unwrap();
                }
            });
            assert_eq!(decision(&send(&home, RISKY)), Some("ask"), "{dies_after}");
        });
        assert_eq!(logged(&home, "tool.before").len(), 2, "{dies_after}");
        assert_eq!(logged(&home, "approval.asked").len(), 1, "{dies_after}");
    }
}

#[test]
fn a_killed_or_frozen_service_loses_and_doubles_nothing() {
    let home = Home::new();
    send(&home, "echo 1");
    let first = started(&home);
    signal("KILL", &first);
    until("it has ended", || has_ended(&first));
    send(&home, "echo 2");

    let second = started(&home);
    signal("STOP", &second);
    assert_eq!(decision(&send(&home, RISKY)), Some("ask"));
    signal("CONT", &second);
    home.ok(&["service", "stop"]);

    let commands: Vec<_> =
        logged(&home, "tool.before").iter().map(|it| it["input"]["command"].clone()).collect();
    assert_eq!(commands, ["echo 1", "echo 2", RISKY]);
    home.ok(&["session", "verify", SESSION]);
}

#[test]
fn it_ends_when_it_is_idle_and_when_its_home_is_gone() {
    let (idle, doomed) = (Home::new(), Home::new());
    idle.write("home/config.toml", "service_idle_s = 3\n");
    let [first, second] = [&idle, &doomed].map(|home| {
        send(home, "ls");
        status(home)
    });
    fs::rename(doomed.path(), doomed.scratch("moved")).unwrap();

    until("both have ended", || has_ended(&first) && has_ended(&second));
    assert!(!doomed.path().exists());
}

#[test]
fn it_gives_way_to_a_newer_program() {
    let home = Home::new();
    send(&home, "ls");
    let old = started(&home);
    for (from, to) in [(BINARY, "hookwell"), (CLIENT, "hookwell-hook")] {
        Ran::of(Command::new("cp").arg(from).arg(home.scratch(to)), b"").expect(0);
    }

    // A hook that a slow disk keeps waiting answers by itself, and leaves the start to the next.
    until("the newer one serves", || {
        let mut newer = client_of(&home.scratch("hookwell-hook"), &home);
        assert_eq!(decision(&through(&mut newer, &shell_call("claude-code", RISKY))), Some("ask"));
        status(&home)["program"] == json!(home.scratch("hookwell"))
    });

    until("the old one has ended", || has_ended(&old));
    let hooks = status(&home)["hooks"].as_u64().unwrap();
    send(&home, "ls");
    assert_eq!(status(&home)["hooks"], hooks + 1, "an older program does not take it back");
}

#[test]
fn each_hook_is_judged_with_its_own_environment_and_the_config_of_the_moment() {
    let home = Home::new();
    home.ok(&["secret", "set", "SHOP", "--env", "SHOP_KEY"]);
    for value in ["first-plain-value", "second-plain-value"] {
        let mut client = client_of(Path::new(CLIENT), &home);
        let answer =
            through(client.env("SHOP_KEY", value), &shell_result("claude-code", "env", value));
        assert_eq!(answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"], "[secret:SHOP]");
    }
    home.write("home/config.toml", "record = 'decisions'\n");
    through(&mut client_of(Path::new(CLIENT), &home), &shell_result("claude-code", "ls", "words"));

    assert_eq!(logged(&home, "tool.after")[2]["output"], "[not recorded]");
    assert_eq!(status(&home)["hooks"], 3);
}

#[test]
fn a_slow_observer_sees_each_event_once_and_without_a_service_is_said_to_be_behind() {
    let home = Home::new();
    let hooks = "events = ['tool.before']\nrole = 'observe'\n[limits]\ntimeout_ms = 20000";
    let steps = json!([{"do": "sleep", "ms": 2500}, {"do": "actions", "actions": [{"action": "notify", "text": "seen"}]}]);
    enable_probe(&home, hooks, steps);

    send(&home, "echo 1");
    send(&home, "echo 2");
    until("both are observed", || logged(&home, "extension.notice").len() == 2);
    home.ok(&["service", "stop"]);
    let mut off = client_of(Path::new(CLIENT), &home);
    let answer = through(off.env("HOOKWELL_SERVICE", "off"), &shell_call("claude-code", "echo 3"));

    assert!(
        answer["systemMessage"].as_str().unwrap().contains("an observer was stopped"),
        "{answer}"
    );
    assert_eq!(logged(&home, "extension.notice").len(), 2);
}

#[test]
fn a_question_that_nobody_answers_ends_with_no_further_hook() {
    let home = Home::new();
    home.write("home/config.toml", "question_timeout_s = 1\n");
    send(&home, RISKY);
    until("it has expired", || logged(&home, "approval.expired").len() == 1);
}

#[test]
fn the_unit_runs_the_service_and_takes_over_from_one_that_a_hook_started() {
    let user = User::new();
    send(&user.0, "ls");
    let earlier = status(&user.0);
    let written = user.run(&["--json", "service", "install"]).expect(0).json();
    assert_eq!(written["path"], json!(user.path(".config/systemd/user/hookwell.service")));
    let unit = user.read(".config/systemd/user/hookwell.service");
    let words =
        shlex::split(unit.lines().find_map(|it| it.strip_prefix("ExecStart=")).unwrap()).unwrap();

    let mut service = Command::new(&words[0])
        .args(&words[1..])
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    until("it has taken over", || status(&user.0)["pid"] == service.id());

    assert!(has_ended(&earlier));
    user.0.ok(&["service", "stop"]);
    assert!(service.wait().unwrap().success());
    user.run(&["service", "install", "--manager", "launchd"]).expect(0);
    assert!(
        user.read("Library/LaunchAgents/dev.hookwell.service.plist")
            .contains("<string>--stay</string>")
    );
}

#[test]
fn under_another_account_it_guards_an_agent_that_can_reach_nothing_of_the_home() {
    const ACCOUNTS: [u32; 3] = [1, 65534, 2];
    let scratch = Home::empty();
    let root = scratch.scratch("");
    if fs::metadata(&root).unwrap().uid() != 0 {
        return eprintln!("skipped: only root can run as the accounts daemon, nobody and bin");
    }
    let [service, agent, stranger] = ACCOUNTS;
    fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
    Ran::of(Command::new("cp").args([BINARY, CLIENT]).arg(&root), b"").expect(0);
    let as_account = |uid: u32, program: &str, args: &[&str]| {
        let folder = root.join(uid.to_string());
        fs::create_dir_all(&folder).unwrap();
        std::os::unix::fs::chown(&folder, Some(uid), Some(uid)).unwrap();
        let mut command = Command::new(root.join(program));
        command.args(args).uid(uid).gid(uid).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", &folder).current_dir(folder);
        command
    };
    let admin = |args: &[&str]| Ran::of(&mut as_account(service, "hookwell", args), b"").expect(0);
    let socket = root.join("1/hooks.sock").into_os_string().into_string().unwrap();
    admin(&["init"]);
    let sharing = ["service", "run", "--socket", &socket, "--allow-user", "nobody"];
    let mut running = as_account(service, "hookwell", &sharing)
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    until("it listens", || Path::new(&socket).exists());
    Ran::of(&mut as_account(agent, "hookwell", &["connect", "codex", "--socket", &socket]), b"")
        .expect(0);
    let settings: Value =
        serde_json::from_slice(&fs::read(root.join("65534/.codex/hooks.json")).unwrap()).unwrap();
    let line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let call = |uid, command| {
        through(&mut as_account(uid, "/bin/sh", &["-c", line]), &shell_call("codex", command))
    };

    assert_eq!(call(agent, "ls"), Value::Null);
    let denial = call(agent, RISKY);
    let allow = shlex::split(reason(&denial).split('`').nth_back(1).unwrap()).unwrap();
    let allow: Vec<_> = allow[1..].iter().map(String::as_str).collect();
    let home = root.join("1/.local/share/hookwell").into_os_string().into_string().unwrap();
    Ran::of(&mut as_account(agent, "hookwell", &[&allow[..], &["--home", &home]].concat()), b"")
        .expect(1);
    for file in ["keys/default.pem", "seal-key.pem", "tenants", "registry"] {
        let mut look = as_account(
            agent,
            "/bin/sh",
            &["-c", r#"cat "$0" || ls "$0"/"#, &format!("{home}/{file}")],
        );
        Ran::of(&mut look, b"").says("Permission denied");
    }
    assert_eq!(decision(&call(agent, RISKY)), Some("deny"));
    admin(&allow);
    assert_eq!(call(agent, RISKY), Value::Null);
    assert_eq!(decision(&call(stranger, "ls")), Some("deny"));
    let calls = admin(&["--json", "--tenant", "nobody", "session", "calls", SESSION]).json();
    assert_eq!(calls["calls"].as_array().unwrap().len(), 4);

    admin(&["service", "stop"]);
    assert!(running.wait().unwrap().success());
    assert_eq!(decision(&call(agent, "ls")), Some("deny"));
}
