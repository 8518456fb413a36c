//! Just under and just over the console's limits.

use super::views::{draft, session};
use super::*;

#[test]
fn a_text_unfolds_64_kib_at_a_time() {
    capped!(768 MiB, 90 s);
    let data = json!({"fits": "x".repeat(64 << 10), "over": "x".repeat((64 << 10) + 1)});
    let (_home, _served, mut socket) = session(vec![draft("custom.texts", data)]);

    let next = ["/data/fits", "/data/over"].map(|pointer| {
        socket.ok("session/value", json!({"sessionId": "s", "seq": 1, "pointer": pointer}))["next"].take()
    });

    assert_eq!(next, [Value::Null, json!(64 << 10)]);
}

#[test]
fn the_tokens_of_4_mib_of_text_are_counted() {
    capped!(768 MiB, 120 s, soak only);
    let said = |text: String| draft("user.message", json!({"text": text}));
    let (_home, _served, mut socket) =
        session(vec![said("the ".repeat(1 << 20)), said("x".into())]);

    let is_counted = [1, 2].map(|seq| {
        socket.ok("session/messages", json!({"sessionId": "s", "seq": seq}))["tokens"].is_u64()
    });

    assert_eq!(is_counted, [true, false]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sign_in_lasts_seven_days() {
    capped!(768 MiB, 90 s);
    let Some(faketime) = tool("HOOKWELL_TEST_FAKETIME") else { return };
    let home = Home::new();
    // Only its library can move the clock of a process that is running.
    let library = Ran::of(Command::new(faketime).args(["-f", "+0", "printenv", "LD_PRELOAD"]), b"");
    let mut command = home.command(&["--json", "console", "--listen", "0"]);
    command.env("LD_PRELOAD", library.stdout.trim()).env("FAKETIME_NO_CACHE", "1");
    command.env("FAKETIME_TIMESTAMP_FILE", home.write("clock", "+0"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let links: Value = serde_json::from_str(&line).unwrap();
    let address = links["url"].as_str().unwrap().split('/').nth(2).unwrap().to_owned();
    let served = Served { child, address, links };
    let pass = served.sign_in(served.token("url")).unwrap();

    let is_signed_in = ["+167h", "+168h"].map(|later| {
        std::fs::rename(home.write("later", later), home.scratch("clock")).unwrap();
        served.is_signed_in(&pass)
    });

    assert_eq!(is_signed_in, [true, false]);
}
