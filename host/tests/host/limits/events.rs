use std::time::Duration;

use hookwell::FailureKind::{Overloaded, Quarantined, Timeout, Trap};
use hookwell::live::{Chunk, Follow, Timeline};
use hookwell::{Event, Fault, Host};

use super::*;

#[test]
fn a_type_has_128_bytes_and_a_tool_or_call_id_1024() {
    capped!(128 MiB, 20 s);
    holds_at(128, "128 bytes", |bytes| Event::new(format!("{:x<bytes$}", "custom."), &json!({})));
    for member in ["tool", "call_id"] {
        holds_at(1_024, "1024 bytes", |bytes| {
            Event::new("tool.after", &json!({member: "x".repeat(bytes)}))
        });
    }
}

#[test]
fn the_config_has_one_mib() {
    capped!(768 MiB, 90 s);
    let rig = Rig::new();
    holds_at(1 << 20, "1 MiB", |bytes| {
        rig.write("home/config.toml", "#".repeat(bytes));
        Host::open(rig.host.home())
    });
}

#[test]
fn the_257th_question_expires_the_first() {
    capped!(768 MiB, 90 s);
    let (_rig, session) = probed(PATIENT);
    let ask = || propose(&session, json!([acts(json!([{"action": "ask"}]))])).question.unwrap();
    let mut asked: Vec<_> = (0..256).map(|_| ask()).collect();
    assert!(session.questions().unwrap() == asked);

    asked.push(ask());

    assert!(session.questions().unwrap() == asked[1..]);
    assert_eq!(logged(&session, "approval.expired"), [json!({"id": asked[0].id})]);
}

#[test]
fn the_257th_undelivered_notice_drops_the_first() {
    capped!(768 MiB, 90 s);
    let (_rig, session) = probed(PATIENT);
    let delivered_after = |counts: &[usize]| {
        for count in counts {
            let event = Event::new("custom.x", &json!({"probe": [notices(*count)]})).unwrap();
            session.dispatch(event.without_notices()).unwrap();
        }
        let delivered = propose(&session, json!([])).notices;
        (delivered.len(), delivered[0].text.clone())
    };

    assert_eq!(delivered_after(&[256]), (256, "0".into()));
    assert_eq!(delivered_after(&[256, 1]), (256, "1".into()));
}

#[test]
fn a_dispatch_has_25_seconds_of_which_20_for_one_gate() {
    capped!(768 MiB, 90 s, soak only);
    let (rig, _) = probed("[limits]\ntimeout_ms = 30000");
    let (two, _) = probed("[limits]\ntimeout_ms = 30000");
    two.probe("b", &format!("{GATE}[limits]\ntimeout_ms = 30000"));
    let slept = |rig: &Rig, seconds: u64| {
        let session = rig.host.session(&format!("slept {seconds}")).unwrap();
        kinds(&propose(&session, json!([{"do": "sleep", "ms": seconds * 1_000}])))
    };
    let locked = |seconds: u64| {
        let id = format!("locked {seconds}");
        let (ours, theirs) = (rig.host.session(&id).unwrap(), rig.reopen().session(&id).unwrap());
        let lock = theirs.log().lock(Duration::ZERO).unwrap();
        let waiting = ours.clone();
        let dispatch = std::thread::spawn(move || {
            waiting.dispatch(Event::new("turn.start", &json!({})).unwrap())
        });
        std::thread::sleep(Duration::from_secs(seconds));
        drop(lock);
        dispatch.join().unwrap().err().map(|error| error.code())
    };

    std::thread::scope(|scope| {
        let [alone, both] = [(&rig, [19, 21]), (&two, [10, 13])]
            .map(|(rig, times)| times.map(|seconds| scope.spawn(move || slept(rig, seconds))));
        let locked = [24, 26].map(|seconds| scope.spawn(move || locked(seconds)));
        assert_eq!(alone.map(|it| it.join().unwrap()), [vec![], vec![Timeout]]);
        assert_eq!(both.map(|it| it.join().unwrap()), [vec![], vec![Overloaded; 2]]);
        assert_eq!(locked.map(|it| it.join().unwrap()), [None, Some("session_busy")]);
    });
}

#[test]
fn ten_failures_in_a_row_rest_a_version_for_five_minutes() {
    capped!(768 MiB, 90 s);
    let (_rig, session) = probed(PATIENT);
    let trap = |()| kinds(&propose(&session, json!([{"do": "trap"}])))[0];

    assert_eq!([(); 10].map(trap), [Trap; 10]);
    assert_eq!(trap(()), Quarantined);

    let rest = records(&session).into_iter().find(|it| it.kind == "extension.quarantined").unwrap();
    let until = logged(&session, "extension.quarantined")[0]["until"].take();
    let lasts = rest.time.duration_until(serde_json::from_value(until).unwrap());
    assert!((280..=300).contains(&lasts.as_secs()), "{lasts:?}");
}

#[test]
fn a_subscriber_lags_past_8192_frames_or_32_mib() {
    capped!(768 MiB, 90 s);
    let rig = Rig::new();
    let session = rig.session();
    // A chunk counts with its quotes. The start and the end of an attempt are frames of no size.
    let lags = |attempts: &[&[usize]]| {
        let mut subscription = session.subscribe(Follow::from_head().with_frames()).unwrap();
        for sizes in attempts {
            let attempt = session.start_attempt(1, 1).unwrap();
            sizes.iter().for_each(|it| attempt.push(Chunk::text(0, &"x".repeat(it - 2))).unwrap());
        }
        subscription.recv(Duration::ZERO).is_err()
    };

    assert_eq!([8_190, 8_191].map(|chunks| lags(&[&vec![3; chunks]])), [false, true]);
    assert_eq!(
        [0, 1].map(|more| lags(&[&[12 << 20], &[12 << 20], &[(8 << 20) + more]])),
        [false, true]
    );
    // A record counts 112 bytes besides its text.
    holds_at(16 << 20, "16", |bytes| {
        Timeline::default().push(0, Chunk::text(0, &"x".repeat(bytes - 112 - 2)))
    });
}
