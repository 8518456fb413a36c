//! The context as OpenAI's and Anthropic's APIs take it.

use serde_json::{Value, json, to_value};

use super::Chat;

fn with_a_picture_and_a_failure() -> Chat {
    let chat = Chat::new();
    let picture = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}});
    chat.user("Look.");
    let thinking = json!({"type": "thinking", "thinking": "Hm.", "signature": "sig"});
    chat.event("assistant.message", json!({"content": [thinking, {"type": "text", "text": " "}]}));
    chat.call("fc|1");
    chat.call("b");
    chat.event("tool.after", json!({"call_id": "fc|1", "tool": "read", "output": [picture]}));
    chat.event(
        "tool.after",
        json!({"call_id": "b", "tool": "read", "output": "", "is_error": true}),
    );
    chat.user("Well?");
    chat
}

#[test]
fn the_openai_shape_has_tool_messages_and_sends_their_images_after_them() {
    let call =
        |id| json!({"type": "function", "id": id, "function": {"name": "read", "arguments": "{}"}});

    assert_eq!(
        to_value(with_a_picture_and_a_failure().context().openai()).unwrap(),
        json!({"messages": [
            {"role": "user", "content": "Look."},
            {"role": "assistant", "content": null, "tool_calls": [call("fc_1"), call("b")]},
            {"role": "tool", "tool_call_id": "fc_1", "content": ""},
            {"role": "tool", "tool_call_id": "b", "content": ""},
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]},
            {"role": "user", "content": "Well?"},
        ]})
    );
}

#[test]
fn the_anthropic_shape_alternates_and_puts_results_first_in_their_turn() {
    let text = |text| json!({"type": "text", "text": text});
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read", "input": {}});
    let picture = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}});

    assert_eq!(
        to_value(with_a_picture_and_a_failure().context().anthropic()).unwrap(),
        json!({"messages": [
            {"role": "user", "content": [text("Look.")]},
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "sig"}, call("fc_1"), call("b")]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "fc_1", "content": [picture], "is_error": false},
                {"type": "tool_result", "tool_use_id": "b", "content": [text("Failed.")], "is_error": true},
                text("Well?"),
            ]},
        ]})
    );
}

#[test]
fn an_id_that_a_runtime_uses_again_is_made_unique() {
    let chat = Chat::new();
    for output in ["one", "two"] {
        chat.call("call_1");
        chat.result("call_1", output);
    }

    let request = to_value(chat.context().openai()).unwrap();

    let at = |pointer| request.pointer(pointer).and_then(Value::as_str).unwrap();
    assert_ne!(at("/messages/1/tool_call_id"), at("/messages/3/tool_call_id"));
    assert_eq!(at("/messages/2/tool_calls/0/id"), at("/messages/3/tool_call_id"));
}
