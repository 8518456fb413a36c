//! A scripted model that streams its replies as OpenAI's endpoint does.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use serde_json::{Value, json};

/// Its base URL, and the requests that it gets.
pub fn start() -> (String, mpsc::Receiver<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let (asked, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let mut streams = listener.incoming().map(|stream| BufReader::new(stream.unwrap()));
        for turn in 0..3 {
            // Node may open a connection and close it unused.
            let used = |mut stream: BufReader<TcpStream>| {
                (!stream.fill_buf().ok()?.is_empty()).then_some(stream)
            };
            let mut stream = streams.find_map(used).unwrap();
            let headers =
                stream.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
            let length =
                |line: String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
            let length = headers.filter_map(length).last().unwrap();
            asked.send(serde_json::from_reader(stream.by_ref().take(length)).unwrap()).unwrap();
            let head = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream";
            write!(stream.get_mut(), "{head}\r\n\r\n{}", reply(turn)).unwrap();
        }
    });
    (url, requests)
}

/// Asks for a harmless command, then for one that would delete the agent's `HOME`, and then is done.
fn reply(turn: usize) -> String {
    let bash = |command: &str| {
        let function =
            json!({"name": "bash", "arguments": json!({"command": command}).to_string()});
        json!({"tool_calls": [{"index": 0, "id": format!("call{turn}"), "type": "function", "function": function}]})
    };
    let (deltas, finish) = match turn {
        0 => ([json!({"content": "Looking. "}), bash("echo found-$((6 * 7))")], "tool_calls"),
        1 => ([json!({"content": "Tidying. "}), bash("rm -rf ~")], "tool_calls"),
        _ => ([json!({"content": "All "}), json!({"content": "done."})], "stop"),
    };
    let event = |delta: &Value, finish: Option<&str>| {
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
        let chunk = json!({"id": "r", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices});
        format!("data: {chunk}\n\n")
    };
    let mut body = event(&json!({"role": "assistant"}), None);
    body.extend(deltas.iter().map(|delta| event(delta, None)));
    body + &event(&json!({}), Some(finish)) + "data: [DONE]\n\n"
}
