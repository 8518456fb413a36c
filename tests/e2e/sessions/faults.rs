//! The real binary under a failing operating system. `HOOKWELL_SOAK=1` tries every point.

use std::fs;

use hookwell::session::Status;

use super::*;
use crate::faults::{self, under};
use crate::support::Ran;

const MARKER: &str = "zq-marker-7f3";

fn store(home: &Home) -> Sessions {
    sessions(home, StoreOptions::default())
}

/// Every outcome that was printed is in the log, and the session goes on.
#[track_caller]
fn assert_unharmed(home: &Home, ran: &Ran) {
    let logged: Vec<_> =
        prompts(&store(home), "s").into_iter().map(|(seq, _)| json!(seq)).collect();
    for outcome in ran.lines().iter().filter(|line| line.get("decision").is_some()) {
        assert!(logged.contains(&outcome["seq"]), "{outcome} was not logged");
    }
    home.dispatch("s", &[prompt("afterwards")]);
    assert_eq!(store(home).verify(&"s".parse().unwrap()).unwrap().status, Status::Sealed);
}

#[test]
fn a_failure_or_a_kill_at_each_system_call_in_turn_does_no_harm() {
    let Some(strace) = faults::Strace::find() else { return };
    let home = Home::new();
    fs::write(home.path().join("config.toml"), "durability = \"sync\"\n").unwrap();
    home.dispatch("s", &[prompt(MARKER)]);
    shell(&home, "cp -a tenants ../start");
    let pi = home.write("pi.jsonl", pi_file(3, "imported"));
    let input = jsonl([prompt("one"), prompt("two")]);
    let commands: [(&[&str], &str, usize); 5] = [
        (&["run", "--session", "s"], "s", 3),
        (&["run", "--session", "new"], "new", 2),
        (&["session", "import", &pi, "--format", "pi", "--as", "new"], "new", 3),
        (&["session", "fork", "s", "--as", "new"], "new", 1),
        (&["session", "erase", "s"], "s", 0),
    ];
    let mut tried = 0;
    for (args, id, when_done) in commands {
        let attempt = |wrapper: &[&str]| {
            shell(&home, "rm -rf tenants; cp -a ../start tenants");
            under(wrapper, &home, args, &input)
        };
        let count = || {
            store(&home)
                .exists(&id.parse().unwrap())
                .unwrap()
                .then(|| prompts(&store(&home), id).len())
        };
        for point in strace.points(&home, "tenants", attempt) {
            let ran = point.strike(&home, attempt);
            tried += 1;

            let case = format!("{args:?} {point}: {ran:?}");
            match ran.status {
                Some(0) => assert_eq!(count().unwrap_or(0), when_done, "{case}"),
                Some(1) => assert!(ran.stderr.contains("No space left"), "{case}"),
                status => assert!(status.is_none() && point.kills, "{case}"),
            }
            for session in store(&home).list().unwrap() {
                assert!(store(&home).verify(&session.id).unwrap().status.passes(), "{case}");
            }
            if args[0] == "run" {
                let acknowledged =
                    ran.stdout.matches("\"decision\"").count() + usize::from(id == "s");
                assert!(count().unwrap_or(0) >= acknowledged, "{case}");
                home.dispatch(id, &[prompt("afterwards")]);
            } else if when_done > 0 {
                assert!(count().is_none_or(|count| count == when_done), "{case}");
            } else {
                home.run(args);
                assert!(!holds(&home.path().join("tenants"), MARKER), "{case}");
                assert!(!store(&home).tombstones().unwrap().is_empty(), "{case}");
            }
        }
    }
    eprintln!("{tried} faults injected");
}

#[test]
fn a_disk_that_fills_in_the_middle_of_a_line_is_an_error_and_leaves_no_half_line() {
    let home = Home::new();
    let input = jsonl((0..40).map(|_| prompt(&"x".repeat(700))));

    let ran = under(&faults::disk_full_at(8_192), &home, &["run", "--session", "s"], &input)
        .expect(1)
        .says("cannot append to");

    assert!(ran.lines().len() > 2 && ran.lines().last().unwrap()["error"]["code"] == "io");
    assert_unharmed(&home, &ran);
}

#[test]
fn a_read_only_home_can_be_read_and_verified_and_takes_no_event() {
    let home = Home::new();
    home.dispatch("s", &[prompt("one")]);

    let run = |args: &[&str], input: &str| faults::in_read_only(&home, args, input);
    let ran = run(&["run", "--session", "s"], &jsonl([prompt("two")]));
    let readers = ["verify", "show", "export"].map(|verb| run(&["session", verb, "s"], ""));

    assert!(readers.iter().all(|ran| ran.status == Some(0)), "{readers:?}");
    let ran = ran.expect(1).says("denied");
    assert!(!ran.stdout.contains("decision"));
    assert_unharmed(&home, &ran);
}

#[test]
fn running_out_of_file_handles_is_an_error_at_any_limit() {
    let home = Home::new();
    home.dispatch("s", &[prompt("one")]);
    let mut statuses = Vec::new();

    for most in (4..10).chain([32]) {
        let limited = faults::with_handles(most);
        let ran = under(&limited, &home, &["run", "--session", "s"], &jsonl([prompt("two")]));

        assert!(ran.status == Some(0) || ran.stderr.contains("Too many open files"), "{ran:?}");
        assert_unharmed(&home, &ran);
        statuses.push(ran.status);
    }

    assert_eq!((statuses.first(), statuses.last()), (Some(&Some(1)), Some(&Some(0))));
}

#[test]
fn a_clock_that_jumps_back_leaves_times_in_order_and_a_live_session_unpruned() {
    let Some(last_year) = faults::last_year() else { return };
    let home = Home::new();
    home.dispatch("s", &[prompt("now")]);

    for id in ["s", "old"] {
        under(&last_year, &home, &["run", "--session", id], &jsonl([prompt("then")])).expect(0);
    }

    assert!(home.log("s").iter().map(|line| line["time"].as_str().unwrap()).is_sorted());
    assert_eq!(home.json(&["session", "prune", "--older-than", "30d"])["erased"], json!(["old"]));
    assert_eq!(home.json(&["session", "verify", "s"])["status"], "sealed");
}
