//! Compaction on a tree: branch summaries and forks.

use hookwell_session::compaction::{self, CompactionError, Options};
use hookwell_session::context::Context;
use hookwell_session::{At, BranchName};

use super::Chat;

#[test]
fn a_branch_summary_carries_only_that_branchs_facts_and_later_compactions_keep_them() {
    let chat = Chat::new();
    let fork = chat.user("Never skip the tests.");
    chat.user("Try the cache. Leave the schema alone. The run was job 55012.");
    chat.busy_work();
    chat.assistant("The cache made it slower, at 340 ms.");
    chat.log.branch(&"second".parse().unwrap(), fork, true).unwrap();

    let report =
        compaction::carry(&chat.log, BranchName::default().into(), &Options::new(300)).unwrap();

    let summary = chat.lines().pop().unwrap();
    assert!(report.tokens_after <= 300 && report.compaction.unwrap().fidelity.passed);
    assert!(
        ["Leave the schema alone", "55012", "340 ms"].iter().all(|words| summary.contains(words)),
        "{summary}"
    );
    assert!(!summary.contains("Never skip"));
    (0..3).for_each(|_| chat.busy_work());
    chat.compact(400);
    assert!(
        ["Never skip the tests", "Leave the schema alone", "55012"]
            .iter()
            .all(|words| chat.text().contains(words))
    );
}

#[test]
fn a_branch_with_nothing_of_its_own_has_no_summary() {
    let chat = Chat::new();
    chat.user("Hello there.");

    let error = compaction::carry(&chat.log, At::Current, &Options::new(300)).unwrap_err();

    assert!(matches!(error, CompactionError::NothingToCarry));
}

#[test]
fn a_fork_has_the_compacted_context_and_a_branch_from_before_has_the_whole() {
    let chat = Chat::new();
    chat.user("Never skip the tests.");
    (0..3).for_each(|_| chat.busy_work());
    let before = chat.lines();
    let through = chat.compact(700).through;

    let fork = chat.sessions.fork(chat.log.id(), At::Current, None).unwrap();

    let json = |context: Context| serde_json::to_string(&context).unwrap();
    assert_eq!(json(Context::of(&fork, At::Current).unwrap()), json(chat.context()));
    chat.log.branch(&"whole".parse().unwrap(), through, true).unwrap();
    assert_eq!(chat.lines(), before);
}
