//! The SDK, natively: what it makes of the host's JSON, and the harness that authors test with.

use hookwell_guest::http::{Request, Response};
use hookwell_guest::raw::{Entry, Hooks};
use hookwell_guest::testing::Harness;
use hookwell_guest::{
    Action, Context, Event, Extension, Result, ToolCall, ToolOutput, Value, files, history, json,
    secrets, state,
};

struct Sample;

impl Extension for Sample {
    fn gate(event: &Event, context: &Context) -> Result<Vec<Action>> {
        state::set("last", &event.text())?;
        match event.text().as_deref() {
            Some("fail") => Err("as asked".into()),
            text => Ok(vec![Action::notify(format!("{} {}", context.seq, text.unwrap_or("")))]),
        }
    }

    fn call_tool(call: &ToolCall, _: &Context) -> Result<ToolOutput> {
        Ok(ToolOutput::ok(match call.name.as_str() {
            "copy" => {
                files::write("out/deep/copy", files::read("./notes")?)?;
                files::entries("out")?.into_iter().map(|entry| entry.name).collect()
            }
            "fetch" => {
                let token = secrets::open("TOKEN")?;
                let request = Request::get("https://example.com/").query("q", "a&é");
                request.bearer(&token).send()?.text().into()
            }
            _ => history::read(&["user.message"], None, 2)?
                .iter()
                .map(|it| it.seq)
                .collect::<Value>(),
        }))
    }
}

fn message(text: &str) -> Event {
    Event::new("user.message", json!({"text": text}))
}

#[test]
fn a_failed_call_leaves_the_state_as_it_was() {
    let mut harness = Harness::<Sample>::new();
    harness.gate(&message("kept")).unwrap();

    harness.gate(&message("fail")).unwrap_err();

    assert_eq!(harness.state("last"), Some(json!("kept")));
}

#[test]
fn a_capability_is_denied_until_the_test_supplies_it() {
    let echo = |request: &Request<'_>| {
        Response::new(200, format!("{} {}", request.url, request.headers[0].1))
    };
    let mut granted = Harness::<Sample>::new()
        .files([("notes", "hi")])
        .secret("TOKEN", "t")
        .server(echo)
        .history();
    for text in ["a", "b", "c"] {
        granted.gate(&message(text)).unwrap();
    }

    for (tool, expected) in [
        ("copy", json!(["deep"])),
        ("fetch", json!("https://example.com/?q=a%26%C3%A9 Bearer t")),
        ("recall", json!([2, 3])),
    ] {
        let refusal = Harness::<Sample>::new().call_tool(tool, json!({})).unwrap_err();
        assert!(refusal.to_string().contains("has not called Harness::"), "{refusal}");
        assert_eq!(granted.call_tool(tool, json!({})).unwrap().output, expected);
    }
    assert_eq!(granted.file("out/deep/copy"), Some(&b"hi"[..]));
}

#[test]
fn unknown_members_and_half_a_surrogate_pair_do_not_fail_a_call() {
    let event = r#"{"type":"user.message","new":1,"data":{"text":"\ud83d\ude00 \ud83d \\ud83d"}}"#;

    let answer = Sample::call(Entry::Gate, event.into(), r#"{"seq":4,"new":[]}"#.into()).unwrap();

    assert_eq!(answer, "[{\"action\":\"notify\",\"text\":\"4 😀 \u{FFFD} \\\\ud83d\"}]");
}

#[test]
fn commands_and_paths_are_found_under_each_runtimes_names() {
    let event = |input| Event::tool_before("c", "any", input);

    let argv = event(json!({"command": ["echo", "it's", "", "a/b"]}));
    let patch =
        event(json!({"input": "*** Update File: a.rs\r\n*** Move to: b.rs\n+*** Add File: c"}));

    assert_eq!(argv.command().unwrap(), r"echo 'it'\''s' '' a/b");
    assert_eq!(event(json!({"cmd": "ls"})).command().unwrap(), "ls");
    assert_eq!(event(json!(null)).command(), None);
    assert_eq!(patch.paths(), ["a.rs", "b.rs"]);
    assert_eq!(event(json!({"file_path": "x"})).paths(), ["x"]);
}
