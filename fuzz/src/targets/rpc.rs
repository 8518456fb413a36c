//! Every request on a connection gets one well-formed reply with its id, no reply reports a bug,
//! and the logs verify afterwards.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Write};
use std::sync::Arc;

use hookwell::registry::{Files, PublishOptions, Submission};
use hookwell_server::rpc::{Principal, Role, Server};
use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::hook::with_gates;
use crate::Target;
use crate::home::{Home, assert_all_verify, change};

pub const TARGET: Target = Target {
    name: "rpc",
    most_bytes: 4096,
    start: || {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let (runtime, mut home) = (runtime.unwrap(), home_with_a_skill());
        Box::new(move |input| {
            let generation = |home: &Home| home.host.registry().current().unwrap().number();
            let before = generation(&home);
            let accepted = runtime.block_on(check(&mut home, input));
            if generation(&home) != before {
                home = home_with_a_skill();
            }
            accepted
        })
    },
    borrowed: &[],
    words: r#""id": "params": "sessionId":"s" "atSeq": "afterSeq": "limit": "offset": "budget": "seq":
        "branch": "dryRun":true "types": "maxDataBytes": "agent": "around": "before": "after":
        "pointer": harmless doubtful reworded $/cancelRequest session/ branch/ fact/ package/
        stream/ question/ skill/ prompt/ turn.start turn.end turn.stop tool.after custom.x"#,
};

const INTERNAL_ERROR: &str = "-32603";

type Members<'a> = BTreeMap<String, &'a RawValue>;

fn home_with_a_skill() -> Home {
    let (home, mut options) = (Home::new(with_gates), PublishOptions::default());
    options.enable = true;
    for version in ["1", "2"] {
        let skill =
            format!("---\ndescription: Reads tides\nversion: {version}\n---\nÉbb {version}");
        let mut files = Files::default();
        files.insert("SKILL.md", skill.into(), false).unwrap();
        home.host.registry().submit(Submission::new(files, "tides"), &options, &change()).unwrap();
    }
    home
}

async fn check(home: &mut Home, input: &[u8]) -> bool {
    let (tenant, output) = (home.fresh_tenant(), Output::default());
    let caller = Principal::new(tenant.id().clone(), Role::Admin, "fuzz");
    let server = Server::new(home.host.clone());
    server.serve_pipes(Cursor::new(input.to_vec()), output.clone(), caller).await;
    assert!(server.stop().await);
    assert_all_verify(tenant.sessions());

    let output = String::from_utf8(std::mem::take(&mut *output.0.lock())).unwrap();
    let (mut answered, mut errors) = (Vec::new(), 0);
    for message in output.lines().flat_map(|line| members_of(line).expect("a line is JSON")) {
        let has = |name| message.contains_key(name);
        assert_eq!(message["jsonrpc"].get(), r#""2.0""#);
        assert_eq!(["method", "result", "error"].into_iter().filter(|name| has(*name)).count(), 1);
        assert_eq!(has("id"), !has("method"));
        answered.extend(message.get("id").map(|id| id.get()));
        if let Some(error) = message.get("error") {
            let error: Members = serde_json::from_str(error.get()).unwrap();
            assert!(error["message"].get().len() > 2);
            assert_ne!(error["code"].get(), INTERNAL_ERROR, "{}", error["message"]);
            errors += 1;
        }
    }
    check_ids(input, answered);
    errors == 0
}

/// A request too broken to read is answered with a null id, which therefore stands for any.
fn check_ids(input: &[u8], mut answered: Vec<&str>) {
    let mut unmatched = 0;
    for line in input.split(|&byte| byte == b'\n') {
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii();
        let Some(requests) = str::from_utf8(line).ok().and_then(members_of) else {
            unmatched += usize::from(!line.is_empty());
            continue;
        };
        for id in requests.iter().filter_map(|request| request.get("id")) {
            match answered.iter().position(|answer| *answer == id.get()) {
                Some(at) => drop(answered.swap_remove(at)),
                None => unmatched += 1,
            }
        }
    }
    assert!(answered.iter().all(|id| *id == "null"), "nobody asked for {answered:?}");
    assert!(unmatched <= answered.len(), "{unmatched} requests got no reply");
}

/// The objects of a message or a batch; none for a member that is something else.
fn members_of(line: &str) -> Option<Vec<Members<'_>>> {
    if !line.starts_with('[') {
        return serde_json::from_str(line).ok().map(|one| vec![one]);
    }
    let batch: Vec<&RawValue> = serde_json::from_str(line).ok()?;
    let members = batch.iter().map(|one| serde_json::from_str(one.get()).unwrap_or_default());
    (1..=1000).contains(&batch.len()).then(|| members.collect())
}

#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
