//! `run` on input as people and programs really write it.

use serde_json::json;

use crate::support::{Home, call};

const RUN: &[&str] = &["run", "--session", "s"];

#[test]
fn a_bad_line_gets_an_error_in_its_place_and_the_rest_still_run() {
    let home = Home::new();
    let good = call("1", "bash", json!({"command": "ls"})).to_string();
    let oversized = format!(r#"{{"type":"custom.x","data":{{"a":"{}"}}}}"#, "x".repeat(33 << 20));
    let lines: [&[u8]; 7] = [
        b"{oops",
        good.as_bytes(),
        b"",
        br#"{"type":"extension.failed","data":{}}"#,
        oversized.as_bytes(),
        b"\xff\xfe",
        good.as_bytes(),
    ];

    let printed = home.pipe(RUN, lines.join(&b'\n')).expect(1).lines();

    let errors: Vec<_> = printed
        .iter()
        .map(|line| (line["error"]["code"].as_str(), line["line"].as_u64()))
        .collect();
    let refused = |code, line| (Some(code), Some(line));
    assert_eq!(
        errors,
        [
            refused("malformed_event", 1),
            (None, None),
            refused("reserved_event", 4),
            refused("event_too_large", 5),
            refused("malformed_event", 6),
            (None, None)
        ]
    );
    assert_eq!(home.log("s").len(), 3);
}

#[test]
fn a_bom_crlf_and_blank_lines_make_no_difference() {
    let home = Home::new();
    let file = home.write(
        "events.jsonl",
        format!(
            "\u{feff}{}\r\n\r\n  \r\n{}",
            call("1", "bash", json!({"command": "rm -rf ~"})),
            json!({"type": "turn.end"})
        ),
    );

    let outcomes = home.run(&["run", "--session", "s", &file]).expect(0).lines();

    assert_eq!(
        outcomes.iter().map(|outcome| &outcome["decision"]).collect::<Vec<_>>(),
        ["ask", "allow"]
    );
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    home.pipe(RUN, utf16).expect(1).says("UTF-16");
}

#[test]
fn an_event_of_sixteen_mib_is_logged_whole() {
    let home = Home::new();
    let content = "x".repeat(16 << 20);

    let outcome = home
        .dispatch("s", &[call("1", "write", json!({"path": "big.txt", "content": content}))])
        .remove(0);

    assert_eq!((&outcome["decision"], &outcome["failures"]), (&json!("allow"), &json!([])));
    assert_eq!(home.log("s")[1]["data"]["input"]["content"].as_str().unwrap().len(), 16 << 20);
}

#[test]
fn a_session_id_is_text_and_never_a_path() {
    let home = Home::new();

    home.dispatch("../../../escape", &[json!({"type": "turn.end"})]);

    assert!(
        home.log_path("../../../escape")
            .canonicalize()
            .unwrap()
            .starts_with(home.path().canonicalize().unwrap())
    );
}

#[test]
fn a_log_cut_short_of_its_seal_takes_no_more_events() {
    let home = Home::new();
    home.dispatch("s", &[json!({"type": "turn.start"}), json!({"type": "turn.end"})]);
    let path = home.log_path("s");
    let cut: String =
        std::fs::read_to_string(&path).unwrap().split_inclusive('\n').take(2).collect();
    std::fs::write(&path, &cut).unwrap();

    let ran = home.pipe(RUN, r#"{"type":"turn.start"}"#).expect(3);
    home.ok(&["stats"]);

    assert_eq!((ran.stdout.as_str(), std::fs::read_to_string(path).unwrap()), ("", cut));
}

#[test]
fn before_init_the_error_says_to_run_it() {
    Home::empty().run(RUN).expect(1).says("hookwell init");
}
