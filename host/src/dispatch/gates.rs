//! Runs the gates on one event and merges what they say. It writes only to the books, so a
//! dispatch and a replay share it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Instant;

use hookwell_registry::{Capability, OnFailure, Role, ToolClass};
use hookwell_session::Decision;
use serde_json::json;
use serde_json::value::RawValue;

use super::actions::{self, Action, Asked};
use super::mailbox::Letter;
use super::{Books, Invocation, Scene, Ticket, taint};
use crate::capabilities::{Use, World};
use crate::event::{Rights, Subject};
use crate::plan::{Extension, Plan};
use crate::sandbox::Stop;
use crate::{Event, Host, Notice, Outcome, Pin, Summary, json_text};

const TURN: &str = "host.turn";

/// In a replay: the host's recorded answers to one extension on this event.
pub(crate) type Recording<'a> = &'a dyn Fn(&Extension) -> VecDeque<Use>;

pub(crate) struct Judgement {
    pub outcome: Outcome,
    /// The winning objection in its author's own words, which may be unfit for a model.
    pub words: Option<String>,
    pub letters: Vec<Letter>,
    /// In a replay: the extensions that asked for what the log lacks, and what that was.
    pub unrecorded: Vec<(String, String)>,
}

pub(crate) fn judge(
    host: &Host,
    plan: &Plan,
    event: &Event,
    scene: &Scene,
    books: &mut Books,
    latest: Instant,
    recording: Option<Recording>,
) -> Judgement {
    let mut judgement = Judgement::new(Outcome::allow(scene.seq, plan.generation));
    let gates = plan.gates(&event.kind, scene.class);
    let mut event = Cow::Borrowed(event);
    let mut input = None;
    let mut withheld_by = None;
    for (extension, hook) in gates {
        let mut ticket = Ticket::issue(host, books, scene, extension, hook.role.as_str());
        if let Some(recorded) = recording {
            let time_ms = scene.time.as_millisecond().unsigned_abs();
            ticket.powers.world = World::Replay { time_ms, recorded: recorded(extension) };
        }
        let shown = input.get_or_insert_with(|| event.for_guest(None));
        let mut call = ticket.run(host, shown, Some(&event), Some(latest), None);
        if let Some(wanted) = call.unrecorded.take() {
            judgement.unrecorded.push((extension.id.clone(), wanted));
            continue;
        }
        let asked = call.read(|answer| read(answer, &event, hook.role));
        let (decision, modified) =
            judgement.apply(&mut call, asked.unwrap_or_default(), &event, books);
        let has_modified = modified.is_some();
        if let Some(data) = modified {
            (event.to_mut().data, input) = (data, None);
        }
        judgement.letters.extend(call.warning.take().map(Letter::Notice));
        let mut decision = Some(decision);
        if let Some(failure) = call.failure() {
            let reason =
                format!("{} failed ({}), so this was not checked", extension.id, failure.kind);
            decision = judgement.fail(extension, hook.on_failure, &event, reason);
            if hook.on_failure != OnFailure::Continue && event.kind == "tool.after" {
                withheld_by.get_or_insert(extension);
                (event.to_mut().data, input) = (withheld(&event, extension), None);
            }
            judgement.outcome.failures.push(failure);
        }
        judgement.outcome.calls.push(call.enter(host, books, decision));
        if let Some(logged) = books.calls.last_mut().filter(|_| has_modified) {
            logged.extra.insert("modified".into(), true.into());
        }
    }
    if let Some(guard) = withheld_by {
        judgement.outcome.by = Some(guard.id.clone());
    }
    judgement.heed_taint(&event, scene, books);
    judgement.bound_stop_denials(&event, books, host.config().stop_denials);
    if let Cow::Owned(event) = event {
        judgement.outcome.data = Some(event.data);
    }
    judgement
}

/// Reads a gate's answer, refusing what no gate may do about this event.
pub(crate) fn read(answer: &str, event: &Event, role: Role) -> Result<Vec<Asked>, Stop> {
    let Rights { ask, deny, modify, inject, compact } = event.rights;
    let asked = actions::read(
        answer,
        &format!("on {} in a hook whose role is {role}", event.kind),
        |action| match action {
            Action::Object(Decision::Ask, _) => ask,
            Action::Object(..) => deny,
            Action::Modify(_) => modify && role == Role::Modify,
            Action::Inject(_) => inject,
            Action::Pin { .. } | Action::Summary(_) => compact,
            Action::Notify(..) => true,
            Action::Prepare(_) | Action::RegisterTool(_) => false,
        },
    )?;
    for asked in &asked {
        if let Action::Modify(data) = &asked.action {
            let new = Subject::of(&event.kind, data)
                .map_err(|error| Stop::output(format!("after its modify, {error}")))?;
            if (&new.tool, &new.call_id) != (&event.subject.tool, &event.subject.call_id) {
                return Err(Stop::output("its modify changes `tool` or `call_id`"));
            }
            if data.get().len() > Event::MAX_BYTES {
                return Err(Stop::output(crate::EventError::TooLarge.to_string()));
            }
        }
    }
    Ok(asked)
}

fn withheld(event: &Event, guard: &Extension) -> Box<RawValue> {
    let output = format!("The output is withheld: {} could not check it.", guard.id);
    json_text::raw(
        &json!({"call_id": event.subject.call_id, "tool": event.subject.tool, "output": output, "is_error": true}),
    )
}

/// What the guards want when none of them could be asked. `None` if the event has no guard.
pub(crate) fn fallback(plan: &Plan, event: &Event, class: Option<ToolClass>) -> Option<Outcome> {
    let mut judgement = Judgement::new(Outcome::allow(0, plan.generation));
    // Denials of a stop are counted in the log. Without the log there would be no end to them.
    let guards = plan
        .gates(&event.kind, class)
        .filter(|(_, hook)| hook.on_failure != OnFailure::Continue && event.kind != "turn.stop");
    for (guard, hook) in guards {
        judgement.fail(
            guard,
            hook.on_failure,
            event,
            format!("Hookwell failed, so {} could not check this", guard.id),
        );
        if event.kind == "tool.after" {
            (judgement.outcome.data, judgement.outcome.by) =
                (Some(withheld(event, guard)), Some(guard.id.clone()));
        }
    }
    judgement.outcome.by.is_some().then_some(judgement.outcome)
}

impl Judgement {
    fn new(outcome: Outcome) -> Self {
        Self { outcome, words: None, letters: Vec::new(), unrecorded: Vec::new() }
    }

    /// The strictest decision wins, and of equals the first.
    fn object(&mut self, decision: Decision, by: &str, reason: String, words: Option<String>) {
        if decision > self.outcome.decision {
            self.words = words.or_else(|| Some(reason.clone()));
            (self.outcome.decision, self.outcome.by, self.outcome.reason) =
                (decision, Some(by.to_owned()), Some(reason));
        }
    }

    fn fail(
        &mut self,
        extension: &Extension,
        on_failure: OnFailure,
        event: &Event,
        reason: String,
    ) -> Option<Decision> {
        let decision = match on_failure {
            OnFailure::Continue => return None,
            _ if event.kind == "turn.stop"
                && (on_failure == OnFailure::Ask || extension.is_untrusted()) =>
            {
                return None;
            }
            OnFailure::Ask if event.rights.ask => Decision::Ask,
            _ if event.rights.deny => Decision::Deny,
            _ => return None,
        };
        self.object(decision, &extension.id, reason, None);
        Some(decision)
    }

    /// Carries out the actions that this extension is allowed. Gives its decision and its new data.
    fn apply(
        &mut self,
        call: &mut Invocation,
        asked: Vec<Asked>,
        event: &Event,
        books: &mut Books,
    ) -> (Decision, Option<Box<RawValue>>) {
        let from = call.extension.clone();
        let (extension, digest) = (|| from.id.clone(), || from.digest.clone());
        let (mut strictest, mut modified) = (Decision::Allow, None);
        for Asked { name, action, .. } in asked {
            let is_allowed = match action {
                Action::Modify(_) => from.grant.contains(&Capability::Modify),
                Action::Inject(_) => from.grant.contains(&Capability::Inject),
                Action::Object(..) => !(from.is_untrusted() && event.kind == "turn.stop"),
                Action::Pin { .. } | Action::Summary(_) => !from.is_untrusted(),
                _ => true,
            };
            match action {
                _ if !is_allowed => call.refuse(&name, &event.kind),
                Action::Object(decision, words) => {
                    strictest = strictest.max(decision);
                    if from.is_untrusted() {
                        self.letters.push(Letter::notice(
                            books,
                            &from,
                            words.clone(),
                            crate::Severity::Warn,
                        ));
                        let verb = if decision == Decision::Deny {
                            "denied this"
                        } else {
                            "wants a person to approve this"
                        };
                        self.object(
                            decision,
                            &from.id,
                            format!("An untrusted extension {verb}."),
                            Some(words),
                        );
                    } else {
                        self.object(decision, &from.id, words, None);
                    }
                }
                Action::Modify(data) => modified = Some(data),
                Action::Inject(text) => self.letters.push(Letter::inject(books, &from, text)),
                Action::Notify(text, severity) => {
                    self.letters.push(Letter::notice(books, &from, text, severity))
                }
                Action::Pin { kind, quote, seq } => {
                    self.outcome.pins.push(Pin {
                        extension: extension(),
                        digest: digest(),
                        kind,
                        quote,
                        seq,
                    });
                }
                Action::Summary(text) => {
                    self.outcome.summary.get_or_insert(Summary {
                        extension: extension(),
                        digest: digest(),
                        text,
                    });
                }
                Action::Prepare(_) | Action::RegisterTool(_) => {}
            }
        }
        (strictest, modified)
    }

    fn heed_taint(&mut self, event: &Event, scene: &Scene, books: &Books) {
        if event.kind == "tool.before"
            && scene.class != Some(ToolClass::Read)
            && let Some(package) = taint::unaccepted(books)
        {
            let reason = format!(
                "text from the untrusted package {package} is in this conversation, and no person has accepted it"
            );
            self.object(Decision::Ask, &package, reason, None);
        }
    }

    /// Only a stop that goes through resets the count: some runtimes hand a denial back to the
    /// model as a user message in a new turn.
    fn bound_stop_denials(&mut self, event: &Event, books: &mut Books, most: u64) {
        if event.kind != "turn.stop" {
            return;
        }
        let denials = books.state.get(TURN, "stop_denials").unwrap_or(0);
        if self.outcome.decision == Decision::Deny && denials < most {
            return books.state.set(TURN, "stop_denials", denials + 1);
        }
        books.state.remove(TURN, "stop_denials");
        if let (Some(by), Some(reason)) = (self.outcome.by.take(), self.outcome.reason.take()) {
            self.outcome.decision = Decision::Allow;
            let text = format!(
                "the agent stops although {by} still objects, after {most} denials: {reason}"
            );
            self.letters.push(Letter::Notice(Notice::warning("hookwell", text)));
        }
    }
}
