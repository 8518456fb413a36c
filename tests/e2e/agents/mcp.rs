//! `hookwell mcp` on bare pipes. `tests/agents` has the real clients.

use serde_json::json;

use crate::support::Home;

#[test]
fn each_line_that_is_not_json_gets_a_parse_error_and_the_connection_goes_on() {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 7, "method": "initialize", "params": params});
    let input = format!("{{early\n\u{feff}{hello}\r\n\r\n\n{{\"id\": 1,\n\"\\ud800\"\n");

    let replies = Home::new().pipe(&["mcp"], input).expect(0).lines();

    let (errors, results): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply["result"].is_null());
    assert_eq!(errors.iter().map(|reply| &reply["error"]["code"]).collect::<Vec<_>>(), [-32700; 3]);
    assert!(errors.iter().all(|reply| reply["id"].is_null()));
    assert_eq!(results.iter().map(|reply| &reply["id"]).collect::<Vec<_>>(), [7]);
}
