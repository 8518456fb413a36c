//! Just under and just over the limits on hooks and on MCP.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use hookwell::{Event, Host, TenantId};
use hookwell_agents::{Protocol, hook::answer};

use super::*;

#[test]
fn a_hook_answers_after_45_seconds_whatever_hangs() {
    capped!(768 MiB, 90 s, soak only);
    let home = Home::new();
    let opening_for = |seconds| {
        let host = Host::open(home.path()).unwrap();
        // Loads the guard beforehand, so that the hook's time is all spent waiting.
        let event = Event::new("tool.before", &json!({"tool": "bash", "input": {"command": "ls"}}));
        host.session("first").unwrap().dispatch(event.unwrap()).unwrap();
        std::thread::spawn(move || {
            answer(
                Protocol::of(hookwell_agents::Agent::named("claude").unwrap()).unwrap(),
                shell_call("claude-code", "ls").to_string().as_bytes(),
                Default::default(),
                move || {
                    std::thread::sleep(Duration::from_secs(seconds));
                    Ok((host, TenantId::default()))
                },
            )
        })
    };

    let [under, over] = [43, 46].map(opening_for).map(|it| it.join().unwrap().stdout);

    assert_eq!(under, "");
    assert!(over.contains("no answer in 45s") && over.contains("\"ask\""), "{over}");
}

#[test]
fn a_hook_with_no_service_waits_two_seconds_for_its_observers() {
    capped!(768 MiB, 90 s, soak only);
    let has_observed = |ms: u64| {
        let home = Home::new();
        let notify = json!({"do": "actions", "actions": [{"action": "notify", "text": "seen"}]});
        let hooks = "event = 'tool.before'\nrole = 'observe'\n[limits]\ntimeout_ms = 20000";
        enable_probe(&home, hooks, json!([{"do": "sleep", "ms": ms}, notify]));
        let mut alone = home.command(&["hook", "claude-code"]);
        let call = shell_call("claude-code", "ls").to_string();
        Ran::of(alone.env("HOOKWELL_SERVICE", "off"), call.as_bytes()).expect(0);
        home.log(SESSION).iter().any(|line| line["type"] == "extension.notice")
    };

    assert_eq!([1_500, 2_200].map(has_observed), [true, false]);
}

/// Sends each line to `hookwell mcp` once the one before is answered, and gives the answers.
fn over_mcp(home: &Home, lines: impl IntoIterator<Item = String>) -> Vec<Value> {
    let mut command = home.command(&["mcp"]);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let ask = |line| {
        writeln!(input, "{line}").unwrap();
        serde_json::from_str(&output.next().unwrap().unwrap()).unwrap()
    };
    let answers = lines.into_iter().map(ask).collect();
    server.kill().unwrap();
    server.wait().unwrap();
    answers
}

fn request(id: usize, method: &str, mut params: Value) -> String {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
}

#[test]
fn an_mcp_message_may_have_16_mib() {
    capped!(768 MiB, 90 s);
    let list = |(id, bytes): (usize, usize)| {
        let request = request(id, "tools/list", json!({}));
        request.clone() + &" ".repeat(bytes - request.len())
    };

    let answers =
        over_mcp(&Home::new(), [16 << 20, (16 << 20) + 1, 1_000].into_iter().enumerate().map(list));

    let is_result: Vec<_> = answers.iter().map(|it| it["result"].is_object()).collect();
    assert_eq!(is_result, [true, false, true], "{answers:?}");
}

#[test]
fn the_65th_waiting_question_over_mcp_is_a_refusal() {
    capped!(768 MiB, 90 s);
    let home = Home::new();
    let tool = "[[tools]]\nname = 'probe'\ndescription = 'Probes'\n[limits]\ntimeout_ms = 20000";
    let ask = json!([{"do": "actions", "actions": [{"action": "ask"}]}]);
    enable_probe(&home, &format!("event = 'tool.before'\n{tool}"), ask);

    let answers =
        over_mcp(&home, (0..65).map(|id| request(id, "tools/call", json!({"name": "probe"}))));

    assert!(answers[..64].iter().all(|it| it["result"]["requestState"].is_string()), "{answers:?}");
    assert_eq!(answers[64]["result"]["isError"], true, "{}", answers[64]);
}
