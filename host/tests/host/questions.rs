//! An `ask` as a question, and its answer or the lack of one in the log.

use hookwell::{Cancel, Fault, Question, Session};
use serde_json::json;

use crate::rig::*;

fn asked(config: &str) -> (Rig, Session, Question) {
    let rig = Rig::with(config, |builder| builder);
    rig.probe("a", &format!("{GATE}{PATIENT}"));
    let session = rig.session();
    let question = propose(&session, json!([acts(json!([{"action": "ask", "reason": "sure?"}]))]))
        .question
        .unwrap();
    (rig, session, question)
}

#[test]
fn another_process_can_answer_and_the_first_answer_stands() {
    let (rig, session, question) = asked("");
    let elsewhere = rig.reopen().tenant(Default::default());
    assert_eq!(elsewhere.questions().unwrap(), [(session.id().clone(), question.clone())]);

    let answer = std::thread::scope(|scope| {
        let waiting =
            scope.spawn(|| session.wait_for_answer(&question.id, &Cancel::new()).unwrap());
        elsewhere.existing(session.id()).unwrap().answer(&question.id, false, "admin").unwrap();
        waiting.join().unwrap()
    });

    assert_eq!(answer, Some(false));
    assert_eq!(session.answer(&question.id, true, "late").unwrap_err().code(), "no_question");
    assert_eq!(
        logged(&session, "approval.answered"),
        [json!({"id": question.id, "allow": false, "who": "admin"})]
    );
}

#[test]
fn the_lack_of_an_answer_is_logged_although_no_event_follows() {
    let (_rig, session, question) = asked("question_timeout_s = 1");

    eventually(|| !logged(&session, "approval.expired").is_empty());

    assert_eq!(session.wait_for_answer(&question.id, &Cancel::new()).unwrap(), None);
    assert!(session.answer(&question.id, true, "late").is_err());
    assert_eq!(logged(&session, "approval.expired").len(), 1);
}

#[test]
fn a_result_for_the_call_closes_its_question() {
    let (_rig, session, question) = asked("");

    send(&session, "tool.after", json!({"call_id": "c", "tool": "bash", "output": "ran"}));

    assert_eq!(session.questions().unwrap(), []);
    assert_eq!(
        logged(&session, "approval.answered"),
        [json!({"id": question.id, "allow": true, "who": "runtime"})]
    );
}
