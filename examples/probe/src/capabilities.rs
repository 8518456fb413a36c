//! The steps that use Hookwell's own imports.

use hookwell_guest::http::Request;
use hookwell_guest::{Refusal, Result, Value, files, history, json, raw, secrets, state};

use crate::{Step, list};

pub fn perform(step: Step<'_>) -> Result<Option<Value>> {
    let (key, path) = (step.text("key"), step.text("path"));
    let result = match step.text("do") {
        "set" => {
            let text = match (step.0["raw"].as_str(), step.0.get("value")) {
                (Some(raw), _) => raw.to_owned(),
                (None, Some(value)) => value.to_string(),
                (None, None) => format!("\"{}\"", step.filler("value")),
            };
            raw::set_state(key, &text);
            return Ok(None);
        }
        "unset" => {
            state::remove(key);
            return Ok(None);
        }
        "get" => Ok(state::get::<Value>(key)?.into()),
        "keys" => Ok(state::keys().into()),
        "increment" => {
            let count = state::get::<Value>(key)?.and_then(|count| count.as_u64()).unwrap_or(0) + 1;
            state::set(key, &count)?;
            Ok(count.into())
        }
        "history" => read_history(step),
        "read" => files::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into()),
        "entries" => files::entries(path).map(|entries| entries.iter().map(entry).collect()),
        "write" => files::write(path, step.filler("text")).map(Value::from),
        "remove" => files::remove(path).map(Value::from),
        "secret" => (0..step.number("count").unwrap_or(1))
            .map(|_| secrets::open(step.text("name")))
            .collect::<Result<Vec<_>, _>>()
            .map(|_| Value::Null),
        "http" => send(step),
        other => return Err(format!("the probe has no step {other:?}").into()),
    };
    Ok(Some(result.map_or_else(refused, |value| json!({"ok": value}))))
}

fn entry(entry: &files::Entry) -> Value {
    json!({"name": entry.name, "is_folder": entry.is_folder, "size": entry.size})
}

fn read_history(step: Step<'_>) -> Result<Value, Refusal> {
    let kinds: Vec<_> = list(&step.0["kinds"]).filter_map(Value::as_str).collect();
    let limit = step.number("limit").map_or(100, |limit| limit.try_into().unwrap_or(u32::MAX));
    let line = |past: history::Past| json!({"seq": past.seq, "type": past.event.kind, "data": past.event.data});
    Ok(history::read(&kinds, step.number("before"), limit)?.into_iter().map(line).collect())
}

fn send(step: Step<'_>) -> Result<Value, Refusal> {
    let or = |member: &str, default| step.0[member].as_str().unwrap_or(default);
    let secret = step.0["secret"].as_str().map(secrets::open).transpose()?;
    let mut request = Request::new(or("method", "GET"), step.text("url")).body(step.filler("body"));
    for (name, value) in step.0["headers"].as_object().into_iter().flatten() {
        request = request.header(name, value.as_str().unwrap_or_default());
    }
    if let Some(secret) = &secret {
        request =
            request.credential(or("header", "authorization"), or("prefix", "Bearer "), secret);
    }
    let response = request.send()?;
    let headers: Value = response.headers.iter().cloned().collect();
    Ok(json!({"status": response.status, "headers": headers, "body": response.text()}))
}

fn refused(refusal: Refusal) -> Value {
    let case = match refusal {
        Refusal::Denied(_) => "denied",
        Refusal::NotFound(_) => "not-found",
        Refusal::TooLarge(_) => "too-large",
        Refusal::Invalid(_) => "invalid",
        Refusal::Failed(_) => "failed",
    };
    json!({"refused": case, "message": refusal.to_string()})
}
