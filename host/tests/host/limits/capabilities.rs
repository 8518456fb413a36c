use hookwell::FailureKind::Output;
use hookwell::{SecretSource, ToolCall};

use super::*;
use crate::http::Server;

const ROOMY: &str =
    "[limits]\ntimeout_ms = 20000\nmemory_mib = 256\noutput_kib = 16384\nfuel = 100_000_000_000\n";

/// Performs one use of a capability, and gives the message of its refusal.
fn use_of(session: &Session, step: Value) -> Result<(), String> {
    assert_eq!(kinds(&propose(session, json!([step, {"do": "report", "as": "none"}]))), []);
    let used = logged(session, "extension.capability").pop().unwrap();
    used["message"].as_str().map_or(Ok(()), |message| Err(message.to_owned()))
}

#[test]
fn state_takes_10_000_keys_and_a_key_1024_bytes() {
    capped!(768 MiB, 90 s);
    let (_rig, session) = probed(ROOMY);
    let set = |key: String| json!({"do": "set", "key": key, "value": 1});
    let perform = |steps: Value| unless_failed(propose(&session, steps), Output);

    holds_at(1_024, "1024 bytes", |bytes| perform(json!([set("k".repeat(bytes))])));
    holds_at(10_000, "10000 keys", |keys| perform((1..keys).map(|n| set(n.to_string())).collect()));
}

#[test]
fn history_leaves_out_what_is_older_than_1000_events_or_8_mib() {
    capped!(768 MiB, 90 s);
    let rig = Rig::new();
    rig.probe("a", &format!("{TOOL}{ROOMY}[capabilities]\nhistory = true"));
    let session = rig.session();
    let read = |kind: &str, sizes: &[usize]| {
        for size in sizes {
            send(&session, kind, json!({"a": "x".repeat(size - r#"{"a":""}"#.len())}));
        }
        let steps = json!([{"do": "history", "kinds": [kind], "limit": 5_000}]);
        let result = session.call_tool(ToolCall::new("probe", json!({"probe": steps}))).unwrap();
        let events = result.output[0]["ok"].as_array().unwrap();
        (events.len(), events[0]["data"]["a"].as_str().unwrap().len() + r#"{"a":""}"#.len())
    };

    assert_eq!(read("custom.many", &[&[9][..], &[8; 999]].concat()), (1_000, 9));
    assert_eq!(read("custom.many", &[8]), (1_000, 8));
    assert_eq!(read("custom.fits", &[9, (8 << 20) - 9]), (2, 9));
    assert_eq!(read("custom.over", &[10, (8 << 20) - 9]), (1, (8 << 20) - 9));
}

#[test]
fn a_file_a_folder_and_a_sessions_writes_end_at_their_limits() {
    capped!(768 MiB, 90 s);
    let (rig, session) = probed(&format!("{ROOMY}[capabilities]\nwrite = ['./in']"));
    let write = |session: &Session, size| {
        use_of(session, json!({"do": "write", "path": "in/deep/file", "size": size}))
    };

    holds_at(16 << 20, "16 MiB", |bytes| {
        rig.write("in/large", vec![b'x'; bytes]);
        use_of(&session, json!({"do": "read", "path": "in/large"}))
    });
    let mut names = 0..;
    holds_at(50_000, "50000 entries", |count| {
        for name in names.by_ref().take(if count == 50_000 { count } else { 1 }) {
            rig.write(&format!("in/many/{name}"), "");
        }
        use_of(&session, json!({"do": "entries", "path": "in/many"}))
    });
    // Each of the four writes has two names in its path.
    let room = (16 << 20) - 4 * 2 * 4_096;
    (0..3).for_each(|_| write(&session, 16 << 20).unwrap());
    assert!(write(&session, room + 1).unwrap_err().contains("64 MiB"));
    write(&session, room).unwrap();
}

#[test]
fn a_call_records_256_kib_of_answers_for_a_replay() {
    capped!(768 MiB, 90 s);
    let (rig, session) = probed(&format!("{PATIENT}[capabilities]\nread = ['./in']"));
    let is_recorded = |bytes: usize| {
        rig.write("in/file", vec![b'x'; bytes - r#"{"text":""}"#.len()]);
        use_of(&session, json!({"do": "read", "path": "in/file"})).unwrap();
        logged(&session, "extension.capability").pop().unwrap().get("answer").is_some()
    };

    assert_eq!([256 << 10, (256 << 10) + 1].map(is_recorded), [true, false]);
}

#[test]
fn a_request_its_headers_and_its_redirects_end_at_their_limits() {
    capped!(768 MiB, 90 s);
    let server = Server::start();
    let (_rig, session) = probed(&format!("{ROOMY}[capabilities]\nhttp = ['{}']", server.address));
    let url = server.url("/");

    holds_at(8 << 20, "8 MiB", |size| {
        use_of(&session, json!({"do": "http", "method": "POST", "url": url, "size": size}))
    });
    holds_at(100, "100 headers", |count| {
        let headers: Value = (0..count).map(|n| (format!("x-{n}"), "y")).collect();
        use_of(&session, json!({"do": "http", "url": url, "headers": headers}))
    });
    holds_at(5, "5 redirects", |count| {
        use_of(
            &session,
            json!({"do": "http", "url": server.url(&("/redirect?".repeat(count) + "/"))}),
        )
    });
}

#[test]
fn a_secret_has_6_bytes_to_16_kib() {
    capped!(768 MiB, 60 s);
    let rig = Rig::new();
    let set = |bytes| rig.host.secrets().set("S", SecretSource::Value("s".repeat(bytes)), &[]);

    assert!(set(5).unwrap_err().to_string().contains('6') && set(6).is_ok());
    holds_at(16 << 10, "16", |bytes| {
        set(bytes).inspect(|_| {
            let session = rig.session();
            send(&session, "custom.x", json!({"a": "s".repeat(bytes)}));
            assert!(logged(&session, "custom.x")[0]["a"].as_str().unwrap().len() < 100);
        })
    });
}

#[cfg(unix)]
#[test]
fn a_secrets_command_has_20_seconds() {
    capped!(768 MiB, 90 s, soak only);
    let server = Server::start();
    // The event waits for the command too, which would leave the gate too little of 25 s.
    let rig = Rig::with("dispatch_timeout_ms = 60000", |builder| builder);
    let granted = format!("[capabilities]\nsecrets = ['S']\nhttp = ['{}']", server.address);
    rig.probe("a", &format!("{GATE}[limits]\ntimeout_ms = 30000\n{granted}"));
    let session = rig.session();
    let fetch = |seconds: u32| {
        let script = format!("echo the-secret; exec sleep {seconds}");
        let source = SecretSource::Command(vec!["sh".into(), "-c".into(), script]);
        rig.host.secrets().set("S", source, std::slice::from_ref(&server.address)).unwrap();
        use_of(&session, json!({"do": "http", "url": server.url("/"), "secret": "S"}))
    };

    assert!(fetch(21).unwrap_err().contains("20 s"));
    fetch(19).unwrap();
}
