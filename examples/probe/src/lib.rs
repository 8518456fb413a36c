//! Performs the steps of a script and reports their results. `README.md` lists the steps.

mod capabilities;
mod wasi;

use std::hint::black_box;

use hookwell_guest::raw::{Entry, Hooks, parse};
use hookwell_guest::{Result, Value, json, log, state};

struct Probe;

// Below the typed API, so that a script can give answers that the host must refuse.
impl Hooks for Probe {
    fn call(entry: Entry, payload: String, context: String) -> Result<String> {
        let (payload, context) = (parse(payload)?, parse(context)?);
        let mut answer = Answer::new(entry);
        for step in script(entry, &payload, &context) {
            let mut result = None;
            for _ in 0..step.number("times").unwrap_or(1) {
                match step.text("do") {
                    "raw" => return Ok(step.filler("text")),
                    "actions" => answer.actions.extend(list(&step.0["actions"]).cloned()),
                    "modify" => answer.actions.push(modified(&payload["data"], &step.0["set"])),
                    "report" => answer.report_as = step.text("as"),
                    "tool_error" => answer.is_error = true,
                    "context" => result = Some(json!({"ok": context})),
                    "payload" => result = Some(json!({"ok": payload})),
                    _ => result = perform(step)?,
                }
            }
            answer.results.extend(result);
        }
        answer.finish()
    }
}

fn script<'a>(entry: Entry, payload: &'a Value, context: &'a Value) -> Vec<Step<'a>> {
    let export = match entry {
        Entry::Gate => "gate",
        Entry::Observe => "observe",
        Entry::Prepare => "prepare",
        Entry::Lifecycle => "lifecycle",
        Entry::CallTool => "tool",
    };
    let holders = [&payload["data"], &payload["data"]["input"], &payload["input"], payload];
    let given = holders.into_iter().map(|holder| &holder["probe"]).find(|steps| steps.is_array());
    let extension = context["extension"].as_str().unwrap_or_default();
    let applies = |step: &Step<'_>| {
        step.0.get("in").is_none_or(|wanted| wanted == export)
            && step.0.get("on").is_none_or(|wanted| *wanted == payload["type"])
            && extension.starts_with(step.text("only"))
    };
    let steps = list(&context["settings"][export]).chain(given.into_iter().flat_map(list));
    steps.map(Step).filter(applies).collect()
}

fn modified(data: &Value, changes: &Value) -> Value {
    let members = [data, changes].into_iter().filter_map(Value::as_object).flatten();
    let data: Value = members.map(|(name, value)| (name.clone(), value.clone())).collect();
    json!({"action": "modify", "data": data})
}

fn perform(step: Step<'_>) -> Result<Option<Value>> {
    match step.text("do") {
        "log" => log::info(step.filler("text")),
        "panic" => panic!("{}", step.text("text")),
        "error" => return Err(step.filler("text").into()),
        "trap" => std::process::abort(),
        "spin" => (0..step.number("count").unwrap_or(u64::MAX)).for_each(|n| _ = black_box(n)),
        "alloc" => _ = black_box(Vec::<u8>::with_capacity(step.size("mib") << 20)).leak(),
        "sleep" | "random" | "clock" | "ambient" | "handles" | "stdout" | "stderr" => {
            return Ok(wasi::perform(step).map(|result| json!({"ok": result})));
        }
        _ => return capabilities::perform(step),
    }
    Ok(None)
}

struct Answer<'a> {
    entry: Entry,
    actions: Vec<Value>,
    results: Vec<Value>,
    report_as: &'a str,
    is_error: bool,
}

impl Answer<'_> {
    fn new(entry: Entry) -> Self {
        let report_as = if entry == Entry::Lifecycle { "log" } else { "notify" };
        Self { entry, actions: Vec::new(), results: Vec::new(), report_as, is_error: false }
    }

    fn finish(mut self) -> Result<String> {
        if self.entry == Entry::CallTool {
            return Ok(json!({"output": self.results, "is_error": self.is_error}).to_string());
        }
        if !self.results.is_empty() {
            let report = Value::Array(self.results);
            match self.report_as {
                "none" => {}
                "log" => log::info(report.to_string()),
                "state" => state::set("report", &report)?,
                action @ ("ask" | "deny") => {
                    self.actions.push(json!({"action": action, "reason": report.to_string()}));
                }
                action => self.actions.push(json!({"action": action, "text": report.to_string()})),
            }
        }
        Ok(Value::Array(self.actions).to_string())
    }
}

#[derive(Clone, Copy)]
struct Step<'a>(&'a Value);

impl<'a> Step<'a> {
    fn text(self, member: &str) -> &'a str {
        self.0[member].as_str().unwrap_or_default()
    }

    fn number(self, member: &str) -> Option<u64> {
        self.0[member].as_u64()
    }

    fn size(self, member: &str) -> usize {
        self.number(member).map_or(0, |number| number.try_into().unwrap_or(usize::MAX))
    }

    /// The text of `member`, or else `size` times `x`.
    fn filler(self, member: &str) -> String {
        self.0[member].as_str().map_or_else(|| "x".repeat(self.size("size")), str::to_owned)
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

hookwell_guest::export!(Probe);
