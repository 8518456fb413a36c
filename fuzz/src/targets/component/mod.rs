//! A generated component is refused in typed words or runs. Each call ends within its limits, a
//! failure is logged once and never lets a tool call pass, and the log verifies.

mod generate;

use std::time::Duration;

use hookwell::registry::{self, Files, PublishOptions, Submission};
use hookwell::session::Status;
use hookwell::{CompileError, Decision, Event, FailureKind, Fault, Session, ToolCall};
use serde_json::json;

use crate::Target;
use crate::home::{Home, change};

pub const TARGET: Target = Target {
    name: "component",
    most_bytes: 4096,
    start: || {
        let (mut home, mut published) = (Home::new(|builder| builder), 0_u32);
        Box::new(move |input| {
            published += 1;
            // Every version stays in its registry.
            if published.is_multiple_of(200) {
                home = Home::new(|builder| builder);
            }
            check(&mut home, published, input)
        })
    },
    borrowed: &[],
    words: r#""action": "deny" "ask" "modify" "inject" "notify" "prepare" "pin" "summary" "reason":
        "text": "data": "job": "key": "cooldown_s": "severity": "output": "is_error": "seq":"#,
};

/// It has no grant for files, secrets or the network, and is given no such import either.
const MANIFEST: &str = r#"
kind = "extension"
name = "generated"
capabilities = { inject = true, history = true }
limits = { fuel = 300_000, timeout_ms = 10_000, memory_mib = 16, output_kib = 64 }
hooks = [
    { events = ["tool.before"], on_failure = "deny" },
    { events = ["user.message"], role = "modify" },
    { events = ["compaction.before"] },
    { events = ["turn.end"], role = "observe" },
]
tools = [{ name = "generated", description = "Does anything" }]
"#;
/// Far more than an event here and its context, for which a call gets an allowance.
const INPUT_BYTES: u64 = 4096;

fn check(home: &mut Home, version: u32, input: &[u8]) -> bool {
    let Some(component) = generate::component(input) else { return false };
    let mut files = Files::default();
    let manifest = format!("version = \"{version}.0.0\"{MANIFEST}");
    files.insert("hookwell.toml", manifest.into(), false).unwrap();
    files.insert("extension.wasm", component, false).unwrap();
    let mut options = PublishOptions::default();
    (options.enable, options.grant) = (true, true);
    let submission = Submission::new(files, "generated");
    if let Err(error) = home.host.registry().submit(submission, &options, &change()) {
        let is_unfit = matches!(error.code(), "unfit_component" | "activation_failed");
        assert!(is_unfit || is_past_a_limit(&error), "{error}");
        return false;
    }

    let tenant = home.fresh_tenant();
    let session = tenant.session(&"s".parse().unwrap()).unwrap();
    let failed = check_calls(&session);
    let records = session.log().records(None).unwrap().map(Result::unwrap);
    assert_eq!(records.filter(|record| record.kind == "extension.failed").count(), failed);
    session.dispatch(Event::new("turn.end", &json!({})).unwrap()).unwrap();
    assert!(session.settle(Duration::from_secs(86_400)).unwrap());
    session.close().unwrap();
    assert_eq!(tenant.sessions().verify(session.id()).unwrap().status, Status::Sealed);
    true
}

/// Any other failure to compile would be the compiler's fault.
fn is_past_a_limit(error: &registry::Error) -> bool {
    match error {
        registry::Error::StoredOnly { cause, .. } => is_past_a_limit(cause),
        registry::Error::Rejected(fault) => matches!(
            (&**fault as &dyn std::error::Error).downcast_ref(),
            Some(hookwell::Error::Compile { reason: CompileError::Structure(_), .. })
        ),
        _ => false,
    }
}

/// Gives the number that failed.
fn check_calls(session: &Session) -> usize {
    let mut failed = 0;
    for (kind, data) in [
        ("user.message", json!({"text": "Never touch the prices."})),
        ("tool.before", json!({"call_id": "1", "tool": "bash", "input": {"command": "ls"}})),
        ("compaction.before", json!({})),
    ] {
        let outcome = session.dispatch(Event::new(kind, &data).unwrap()).unwrap();
        let [call] = outcome.calls.as_slice() else { panic!("{outcome:?}") };
        assert!(call.fuel <= call.limits.fuel + 200 * INPUT_BYTES);
        assert!(call.memory_bytes <= (call.limits.memory_mib << 20) + 8 * INPUT_BYTES);
        if let Some(failure) = call.failure {
            assert_ne!(failure, FailureKind::Unavailable, "{outcome:?}");
            assert!(outcome.data.is_none() && outcome.pins.is_empty());
            assert_eq!(outcome.decision == Decision::Deny, kind == "tool.before");
            failed += 1;
        }
    }
    let result = session.call_tool(ToolCall::new("generated", json!({})).already_gated()).unwrap();
    assert!(result.is_error || result.failure.is_none());
    failed + usize::from(result.failure.is_some())
}
