//! When a later sentence takes the place of an earlier fact.
//!
//! Dropping a live constraint is far worse than keeping a dead one, so the two sentences must be
//! about the very same thing. When in doubt both stay, in order, and the reader decides.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::cues::{self, Over};
use super::fact::FactKind;
use super::text::{self, share, words};

/// What a sentence is about.
#[derive(Default)]
pub(super) struct Subject {
    words: BTreeSet<String>,
    /// Its spelled words as they come, since "prod to staging" is not "staging to prod".
    order: Vec<String>,
    values: BTreeSet<String>,
    /// A task's words after its first, which is taken to be the verb.
    objects: BTreeSet<String>,
    is_debt: bool,
    /// Whether the sentence says more than one thing, so that no single reply can undo it.
    is_compound: bool,
}

impl Subject {
    pub(super) fn of(kind: FactKind, folded: &str) -> Self {
        let about = match kind {
            FactKind::Constraint => cues::subject_of_rule(folded),
            FactKind::Task => cues::subject_of_task(folded),
            _ => folded.to_owned(),
        };
        let about = cues::subject_of_value(&about);
        let is_debt = kind == FactKind::Task && cues::is_debt(folded);
        let mut objects = words(&about);
        if let Some(verb) = about.split(' ').map(words).find(|found| !found.is_empty()) {
            objects.retain(|word| is_debt || verb.len() > 1 || !verb.contains(word));
        }
        let spelled = cues::spelled_numbers(folded).map(str::to_owned);
        Self {
            words: words(&about),
            order: about.split(' ').filter(|word| word.is_ascii()).flat_map(words).collect(),
            values: text::values(folded).chain(spelled).collect(),
            objects,
            is_debt,
            is_compound: [" and ", " or ", "; ", "和", "也", "、"]
                .iter()
                .any(|j| folded.contains(j)),
        }
    }

    fn is_empty(&self) -> bool {
        self.words.is_empty() && self.values.is_empty()
    }

    /// Whether `self` names all that `earlier` does, and at most `extra` words more.
    fn covers(&self, earlier: &Self, extra: usize) -> bool {
        !earlier.is_empty()
            && earlier.words.is_subset(&self.words)
            && earlier.values.is_subset(&self.values)
            && self.words.len() - earlier.words.len() <= extra
    }

    fn touches(&self, earlier: &Self) -> bool {
        !self.words.is_disjoint(&earlier.words) || !self.values.is_disjoint(&earlier.values)
    }
}

/// What a later sentence does to an earlier fact.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// The constraint no longer holds.
    Lifts,
    /// The task is done or dropped.
    Closes,
    /// The fact holds with another value.
    Corrects,
    /// It changes the fact in a way that the rules cannot settle: both must be kept.
    Qualifies,
}

/// The test for one later sentence against any earlier fact, or `None` if it can change nothing.
/// Only the user lifts or corrects; the assistant can at most report a task done.
pub(super) fn effect_of(
    folded: &str,
    by_user: bool,
) -> Option<impl Fn(FactKind, &Subject) -> Option<Effect>> {
    let withdraws = by_user && cues::is_withdrawal(folded);
    let permits = withdraws || (by_user && cues::is_permission(folded));
    let corrects = by_user && cues::is_correction(folded);
    let over = cues::is_over(folded);
    if !permits && !corrects && over.is_none() {
        return None;
    }
    let is_plain = LazyCell::new(|| !cues::has_exception(folded));
    let as_rule = LazyCell::new(|| Subject::of(FactKind::Constraint, folded));
    let as_task = LazyCell::new(|| Subject::of(FactKind::Task, folded));
    let as_payment = LazyCell::new(|| Subject::of(FactKind::Task, &cues::without_payment(folded)));
    let as_value = LazyCell::new(|| Subject::of(FactKind::Number, folded));

    Some(move |kind, earlier: &Subject| {
        let later: &Subject = match kind {
            FactKind::Constraint => &as_rule,
            FactKind::Task if earlier.is_debt => &as_payment,
            FactKind::Task => &as_task,
            _ => &as_value,
        };
        if !later.touches(earlier) {
            return None;
        }
        let same_values = later.values == earlier.values;
        if kind == FactKind::Constraint && permits {
            let is_same = same_values && later.order == earlier.order;
            let lifts = *is_plain && is_same && later.covers(earlier, 0);
            return Some(if lifts { Effect::Lifts } else { Effect::Qualifies });
        }
        if earlier.is_debt && over == Some(Over::Did) && cues::is_paid_by_another(folded) {
            return None;
        }
        if kind == FactKind::Task && (withdraws || over.is_some()) && *is_plain {
            let any_verb = (withdraws || over == Some(Over::Finished)) && !earlier.is_compound;
            let names_it = !earlier.objects.is_empty()
                && later.words == earlier.objects
                && earlier.values.is_subset(&later.values);
            if later.covers(earlier, 0) || (any_verb && names_it) {
                return Some(Effect::Closes);
            }
        }
        if corrects && !same_values && !later.values.is_empty() && !earlier.values.is_empty() {
            // With two values in the old sentence, the new one may be correcting only one.
            let is_restated = earlier.values.len() == 1 || earlier.values.is_subset(&later.values);
            let is_same_subject = !earlier.words.is_empty() && earlier.words == later.words;
            if is_restated && is_same_subject && *is_plain {
                return Some(Effect::Corrects);
            }
            let names_old_value = !later.values.is_disjoint(&earlier.values);
            let is_related = names_old_value || share(&later.words, &earlier.words) >= 0.5;
            return is_related.then_some(Effect::Qualifies);
        }
        None
    })
}
