//! Erasing, pruning and holding.

use jiff::Timestamp;

use super::fixture::*;

super::on_each_storage!(
    erasing_leaves_nothing_but_a_signed_tombstone,
    a_process_that_has_an_erased_session_open_cannot_bring_it_back,
    a_hold_blocks_erasing_and_pruning_until_it_is_released,
);

fn for_real() -> Removal {
    Removal::new(false)
}

fn erasing_leaves_nothing_but_a_signed_tombstone(place: &Place) {
    let (sessions, session) = (place.sessions(), place.session("s"));
    commit(&session, [setting("MARKER", "MARKER", json!("MARKER"))]);
    session.label(1, Some("MARKER")).unwrap();
    session.set_side("summary", b"MARKER").unwrap();
    let head = session.head().unwrap();
    place.tear("s");
    sessions.recover(&id("s"), Some(&id("copy")), false).unwrap();
    commit(&place.session("bystander"), [prompt("stays")]);
    let planned = sessions.erase(&id("s"), &Removal::new(true)).unwrap();
    assert!(place.holds("MARKER") && sessions.tombstones().unwrap().is_empty());

    let erasure = sessions.erase(&id("s"), &for_real()).unwrap();

    assert_eq!([&erasure.erased, &planned.erased], [&[id("s"), id("copy")]; 2]);
    assert!(!place.holds("MARKER") && place.holds("stays"));
    assert_eq!(code(sessions.open(&id("s"))), "session_erased");
    let mut stone =
        sessions.tombstones().unwrap().into_iter().find(|stone| stone.session == id("s")).unwrap();
    assert_eq!((stone.seq, stone.hash), (Some(head.seq), Some(head.hash)));
    assert!(
        stone.is_signed_by(&place.store().public_key().unwrap())
            && sessions.vouches_for(&stone).unwrap()
    );
    stone.by = "someone else".to_owned();
    assert!(!sessions.vouches_for(&stone).unwrap());
}

fn a_process_that_has_an_erased_session_open_cannot_bring_it_back(place: &Place) {
    let (writer, reader) = (place.session("s"), place.session("s"));
    commit(&writer, [setting("MARKER", "k", json!("MARKER"))]);

    place.sessions().erase(&id("s"), &for_real()).unwrap();

    for is_made_again in [false, true] {
        if is_made_again {
            commit(
                &place.session("s"),
                [prompt("a much longer start than the erased one had"), prompt("b")],
            );
        }
        for stale in [&writer, &reader] {
            let codes =
                [code(stale.head()), code(stale.seal()), code(stale.set_side("x", b"MARKER"))];
            assert_eq!(codes, ["session_erased"; 3]);
        }
    }
    assert!(!place.holds("MARKER") && place.status("s").passes());
    assert_eq!(commit(&writer.sessions().open_or_create(&id("s")).unwrap(), [prompt("c")]), 3);
}

fn a_hold_blocks_erasing_and_pruning_until_it_is_released(place: &Place) {
    let sessions = place.sessions();
    place.session("held");
    place.session("free");
    sessions.hold(&id("held"), "counsel", "case 12").unwrap();

    let refusal = sessions.erase(&id("held"), &for_real()).unwrap_err();
    let pruning = sessions.prune(Timestamp::MAX, &for_real()).unwrap();

    assert!(refusal.code() == "legal_hold" && refusal.to_string().contains("case 12"));
    assert_eq!((pruning.erasure.erased, pruning.held), (vec![id("free")], vec![id("held")]));
    commit(&place.session("held"), [prompt("a held session still takes events")]);
    assert_eq!(sessions.release(&id("held")).unwrap().unwrap().by, "counsel");
    sessions.erase(&id("held"), &for_real()).unwrap();
}

#[test]
fn pruning_goes_by_the_latest_event_even_an_unsealed_one() {
    let place = Place::files();
    let (sessions, tomorrow) =
        (place.sessions(), Timestamp::now() + jiff::SignedDuration::from_hours(24));
    place.session("old");
    commit(
        &place.session("fresh"),
        [prompt("a").at(tomorrow + jiff::SignedDuration::from_hours(1)), prompt("b")],
    );

    let planned = sessions.prune(tomorrow, &Removal::new(true)).unwrap();
    assert_eq!((planned.erasure.erased, sessions.list().unwrap().len()), (vec![id("old")], 2));
    sessions.prune(tomorrow, &for_real()).unwrap();

    assert!(sessions.list().unwrap().iter().map(|row| &row.id).eq([&id("fresh")]));
}

#[test]
fn a_hold_on_a_recovered_copy_keeps_its_original_too() {
    let place = Place::files();
    let sessions = place.sessions();
    place.tear("s");
    let copy = sessions.recover(&id("s"), None, false).unwrap().session;
    sessions.hold(&copy, "counsel", "case 12").unwrap();

    assert_eq!(code(sessions.erase(&id("s"), &for_real())), "legal_hold");
    assert!(sessions.prune(Timestamp::MAX, &for_real()).unwrap().erasure.erased.is_empty());
}

#[test]
fn erasing_a_recovered_copy_takes_the_log_that_it_stands_in_for_and_names_one_that_it_does_not() {
    for alias in [true, false] {
        let place = Place::files();
        commit(&place.session("s"), [prompt("MARKER")]);
        place.tear("s");
        let copy = place.sessions().recover(&id("s"), None, alias).unwrap().session;

        let erasure = place.sessions().erase(&copy, &for_real()).unwrap();

        assert_eq!((place.holds("MARKER"), erasure.forks.contains(&id("s"))), (!alias, !alias));
    }
}

#[test]
fn erasing_lists_forks_of_forks() {
    let place = Place::files();
    let sessions = place.sessions();
    place.session("s");
    let fork = sessions.fork(&id("s"), At::Current, None).unwrap();
    sessions.fork(fork.id(), At::Current, Some(&id("grandchild"))).unwrap();

    assert_eq!(
        sessions.erase(&id("s"), &for_real()).unwrap().forks,
        [id("grandchild"), id("s.fork")]
    );
}

#[test]
fn erasing_also_removes_what_a_killed_copy_or_erasure_left() {
    let place = Place::files();
    place.session("s");
    for name in ["0.new", "1.erased"] {
        let dir = place.home().join("tenants/default/.transit").join(name);
        std::fs::create_dir_all(&dir).unwrap();
        std::fs::write(dir.join("log.jsonl"), "MARKER").unwrap();
    }

    place.sessions().erase(&id("s"), &for_real()).unwrap();

    assert!(!place.holds("MARKER"));
}
