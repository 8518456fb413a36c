//! Branches, labels and forks.

use super::fixture::*;

super::on_each_storage!(
    a_branch_shares_history_and_state_up_to_its_start,
    a_fork_keeps_one_path_with_its_seqs_and_outlives_its_origin,
);

/// `main` is one, two (seq 1, 2); `retry`, which is current, is one, three (seq 5).
fn branched(place: &Place) -> Session {
    let session = place.session("s");
    commit(&session, [setting("one", "a", json!(1)), setting("two", "b", json!(2))]);
    session.branch(&branch("retry"), 1, true).unwrap();
    commit(&session, [setting("three", "c", json!(3))]);
    session
}

fn a_branch_shares_history_and_state_up_to_its_start(place: &Place) {
    branched(place);

    let session = place.session("s");

    assert_eq!(prompts(&session, At::Current), ["one", "three"]);
    assert_eq!(prompts(&session, branch("main")), ["one", "two"]);
    let writer = session.lock(WAIT).unwrap();
    assert_eq!(json!(writer.state()), json!({"ext": {"a": 1, "c": 3}}));
    assert_eq!(json!(writer.state_on("main")), json!({"ext": {"a": 1, "b": 2}}));
    assert_eq!(json!(writer.shared()), json!({"ext": {"a": 1, "b": 2, "c": 3}}));
}

fn a_fork_keeps_one_path_with_its_seqs_and_outlives_its_origin(place: &Place) {
    let session = branched(place);
    session.label(1, Some("start")).unwrap();
    session.label(2, Some("elsewhere")).unwrap();
    let sessions = place.sessions();

    let fork = sessions.fork(&id("s"), 5, Some(&id("f"))).unwrap();
    let erasure = sessions.erase(&id("s"), &Removal::new(false)).unwrap();

    assert_eq!(erasure.forks, [id("f")]);
    assert_eq!(
        (prompts(&fork, At::Current), place.holds("\"two\"")),
        (vec!["one".into(), "three".into()], false)
    );
    assert_eq!(data(fork.path(5).unwrap().last().unwrap())["text"], "three");
    assert_eq!(json!(fork.labels().unwrap()), json!([{"seq": 1, "label": "start"}]));
    let writer = fork.lock(WAIT).unwrap();
    assert_eq!(json!(writer.state()), json!({"ext": {"a": 1, "c": 3}}));
    assert_eq!(
        (writer.shared().is_empty(), writer.inherited(), writer.branch()),
        (true, Some(5), "main")
    );
    let origin = sessions.list().unwrap()[0].origin.clone().unwrap();
    assert_eq!((origin.kind, origin.session, origin.seq), (OriginKind::Fork, id("s"), 5));
    assert_eq!(place.status("f"), Status::Sealed);
}

#[test]
fn deleting_a_branch_adds_records_and_takes_nothing_from_another() {
    let place = Place::files();
    let session = branched(&place);
    let before = std::fs::read(session.file().unwrap()).unwrap();

    session.delete_branch(&branch("main")).unwrap();

    assert!(std::fs::read(session.file().unwrap()).unwrap().starts_with(&before));
    assert_eq!(prompts(&session, At::Current), ["one", "three"]);
    assert_eq!(code(session.path(branch("main"))), "branch_not_found");
    assert_eq!(code(session.delete_branch(&branch("retry"))), "only_branch");
    session.branch(&branch("main"), 2, false).unwrap();
    assert_eq!(session.delete_branch(&branch("retry")).unwrap().name, "main");
    assert_eq!(prompts(&session, At::Current), ["one", "two"]);
}

#[test]
fn a_taken_name_or_a_missing_place_is_refused() {
    let place = Place::files();
    let session = branched(&place);

    assert_eq!(code(session.branch(&branch("main"), 0, true)), "branch_exists");
    assert_eq!(code(session.branch(&branch("new"), 6, true)), "event_not_found");
    assert_eq!(code(session.switch(&branch("new"))), "branch_not_found");
    assert_eq!(code(place.sessions().fork(&id("s"), 1, Some(&id("s")))), "session_exists");
    assert_eq!(session.head().unwrap().seq, 5);
}

#[test]
fn a_place_is_a_branch_then_a_seq_then_a_label() {
    let place = Place::files();
    let session = branched(&place);
    for (seq, label) in [(1, "main"), (2, "good"), (5, "gone")] {
        session.label(seq, Some(label)).unwrap();
    }
    session.label(5, None).unwrap();

    let found = ["main", "3", "good"].map(|text| session.find_place(text).unwrap());

    assert_eq!(found, [At::Branch(branch("main")), At::Seq(3), At::Seq(2)]);
    assert_eq!(code(session.find_place("gone")), "branch_not_found");
}

#[test]
fn a_batch_may_branch_from_within_itself() {
    let place = Place::files();
    let drafts = [
        setting("one", "a", json!(1)),
        setting("two", "a", json!(2)),
        setting("three", "b", json!(3)).after(1).on("side"),
        prompt("four"),
        Draft::switch(&branch("side")),
        prompt("five"),
    ];
    commit(&place.session("live"), drafts.clone());
    place.sessions().create_with(&id("imported"), drafts).unwrap();

    for session in [place.session("live"), place.session("imported")] {
        assert_eq!(prompts(&session, At::Current), ["one", "three", "five"]);
        assert_eq!(prompts(&session, branch("main")), ["one", "two", "four"]);
        assert_eq!(json!(session.state_at(At::Current).unwrap()), json!({"ext": {"a": 1, "b": 3}}));
    }
}

#[test]
fn the_outline_and_the_diff_show_where_branches_part() {
    let place = Place::files();
    let session = branched(&place);

    let (outline, diff) =
        (session.outline().unwrap(), session.diff(branch("main"), At::Current).unwrap());

    let segments: Vec<_> =
        outline.segments.iter().map(|s| (s.parent, s.first, s.last, s.events)).collect();
    assert_eq!(segments, [(None, 0, 1, 2), (Some(1), 2, 2, 1), (Some(1), 3, 5, 3)]);
    let seqs = |records: &[Record]| records.iter().map(|record| record.seq).collect::<Vec<_>>();
    assert_eq!((diff.common, seqs(&diff.left), seqs(&diff.right)), (1, vec![2], vec![3, 4, 5]));
    assert!(diff.state.iter().map(|change| &change.key).eq(["b", "c"]));
}
