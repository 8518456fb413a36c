//! The facts of a branch.
//!
//! They are always read from the whole history, never from an earlier summary, so a second
//! compaction cannot lose what the first one kept.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::cues;
use super::extract::{self, Sentence};
use super::fact::{Fact, FactKind};
use super::pins::{PINNED, Pinned, RELEASED, Released};
use super::record::Compaction;
use super::supersede::{Effect, Subject, effect_of};
use super::text::{self, folded, one_line, sentences};
use crate::Record;
use crate::context::{BRANCH_SUMMARY, ContextError, Message, Role, read_data};

/// How many of the latest facts of each sort a sentence is compared with. Past that, both stay.
const REACH: usize = 200;

/// An answer of at most this many bytes is kept with the question that it answers.
const SHORT_ANSWER: usize = 60;

/// Sentences that differ only in their numbers are routine from this many on.
const ROUTINE: usize = 5;

struct Entry {
    fact: Fact,
    subject: Subject,
    words: BTreeSet<String>,
    is_live: bool,
}

#[derive(Default)]
struct Ledger {
    entries: Vec<Entry>,
    by_wording: HashMap<String, usize>,
    /// Places in `entries`: of constraints, of tasks, and of facts with a value.
    recent: [Vec<usize>; 3],
    /// The question that the assistant's last message ended with.
    question: Option<String>,
}

/// A fact, and how much it is worth when not everything fits.
pub(super) struct Ranked {
    pub fact: Fact,
    pub worth: f64,
}

impl Ranked {
    /// Whether the gate counts it: everything but the user's unclassified statements.
    pub(super) fn is_gated(&self) -> bool {
        self.fact.kind != FactKind::Statement || self.fact.is_required()
    }
}

/// The live facts of a path, in the order of their events. `history` is the path's messages.
pub(super) fn read(records: &[Record], history: &[Message]) -> Result<Vec<Ranked>, ContextError> {
    entries(records, history).map(rank)
}

/// The quotations that need no pin: those required already, and those that were retired.
pub(super) fn settled(
    records: &[Record],
    history: &[Message],
) -> Result<HashSet<String>, ContextError> {
    let mut latest = HashMap::new();
    for Entry { fact, is_live, .. } in entries(records, history)? {
        let is_settled = !is_live || fact.is_required();
        latest.insert(fact.quote, is_settled);
    }
    Ok(latest.into_iter().filter_map(|(quote, is_settled)| is_settled.then_some(quote)).collect())
}

fn entries(records: &[Record], history: &[Message]) -> Result<Vec<Entry>, ContextError> {
    let mut messages: Vec<_> = history.iter().collect();
    messages.sort_by_key(|message| message.seq);
    let mut messages = messages.into_iter().peekable();
    let mut ledger = Ledger::default();
    for record in records {
        while let Some(message) = messages.next_if(|message| message.seq <= record.seq) {
            ledger.hear(message);
        }
        ledger.apply(record)?;
    }
    Ok(ledger.entries)
}

impl Ledger {
    fn apply(&mut self, record: &Record) -> Result<(), ContextError> {
        match record.kind.as_str() {
            PINNED => self.add(read_data::<Pinned>(record)?.fact, None),
            RELEASED => {
                let Released { quote, .. } = read_data(record)?;
                for entry in &mut self.entries {
                    entry.is_live &= entry.fact.quote != quote;
                }
            }
            BRANCH_SUMMARY if record.host.imported.is_none() => {
                for fact in read_data::<Compaction>(record)?.facts {
                    self.add(fact, None);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn hear(&mut self, message: &Message) {
        match message.role {
            Role::User if !message.is_injected() => self.hear_user(&message.text(), message.seq),
            Role::Assistant => self.hear_assistant(&message.text(), message.seq),
            _ => {}
        }
    }

    fn hear_user(&mut self, text: &str, seq: u64) {
        let question = self.question.take().filter(|_| text.trim().len() <= SHORT_ANSWER);
        let (own, _) = extract::split_pasted(text);
        let mut heard: Vec<_> = own.into_iter().flat_map(extract::from_user).collect();
        if let (true, Some(question)) = (heard.is_empty(), &question) {
            // "Yes" alone says nothing, but it does after a question.
            let kind = FactKind::Statement;
            heard.push(Sentence { quote: one_line(text), folded: folded(question), kind });
        }
        let (mut heard, mut is_output) = (heard.into_iter().peekable(), false);
        while let Some(Sentence { quote, folded, kind }) = heard.next() {
            if quote.is_empty() {
                continue;
            }
            let mut fact = Fact::new(kind, quote, seq);
            fact.answers =
                question.clone().filter(|_| fact.quote.len() <= 20 || extract::leans_back(&folded));
            // What a program printed, or what the next breath takes back, ends nothing.
            if !is_output && !heard.peek().is_some_and(|next| extract::casts_doubt(&next.folded)) {
                self.supersede(&mut fact, &folded, true);
            }
            is_output |= cues::introduces_output(&folded);
            self.add(fact, Some(&folded));
        }
    }

    fn hear_assistant(&mut self, text: &str, seq: u64) {
        let (own, _) = extract::split_pasted(text);
        let said = own.iter().flat_map(|part| sentences(part).into_iter().map(|at| &part[at]));
        for sentence in said {
            let quote = one_line(sentence);
            let folded = folded(&quote);
            self.question =
                (cues::is_question(&folded) && quote.len() <= 200).then(|| quote.clone());
            let mut fact = Fact::new(FactKind::Statement, quote, seq);
            fact.speaker = Some("assistant".to_owned());
            if cues::is_deferred(&folded) {
                fact.kind = FactKind::Task;
            } else if !self.recent[1].is_empty() {
                self.supersede(&mut fact, &folded, false);
            }
            if fact.kind == FactKind::Task || fact.replaces.is_some() {
                self.add(fact, Some(&folded));
            }
        }
    }

    /// Retires what `fact` replaces. A fact that changes a required one becomes required itself.
    fn supersede(&mut self, fact: &mut Fact, folded: &str, by_user: bool) {
        let Some(effect_on) = effect_of(folded, by_user) else { return };
        for places in &self.recent {
            for &place in places.iter().rev().take(REACH) {
                let earlier = &mut self.entries[place];
                if !earlier.is_live || earlier.fact.seq == fact.seq {
                    continue;
                }
                let Some(effect) = effect_on(earlier.fact.kind, &earlier.subject) else { continue };
                if effect != Effect::Qualifies {
                    earlier.is_live = false;
                    fact.replaces = Some(earlier.fact.seq);
                }
                if effect == Effect::Closes {
                    fact.kind = FactKind::Statement;
                } else if by_user && earlier.fact.is_required() && !fact.is_required() {
                    fact.kind = earlier.fact.kind;
                }
            }
        }
    }

    /// `sentence` is the part of the quotation that the fact is about, if not all of it.
    fn add(&mut self, mut fact: Fact, sentence: Option<&str>) {
        let whole = folded(&fact.quote);
        let place = self.entries.len();
        if let Some(earlier) = self.by_wording.insert(wording(&fact), place) {
            let earlier = &mut self.entries[earlier];
            if std::mem::take(&mut earlier.is_live) && earlier.fact.is_required() {
                let is_weaker = !fact.is_required() || earlier.fact.kind == FactKind::Constraint;
                fact.kind = if is_weaker { earlier.fact.kind } else { fact.kind };
                fact.by = fact.by.or(earlier.fact.by.take());
            }
        }
        let sentence = sentence.unwrap_or(&whole);
        let sort = match fact.kind {
            FactKind::Constraint => Some(0),
            FactKind::Task => Some(1),
            FactKind::Statement => None,
            _ => Some(2),
        };
        let subject = sort.map_or_else(Subject::default, |sort| {
            self.recent[sort].push(place);
            Subject::of(fact.kind, &whole)
        });
        self.entries.push(Entry { fact, subject, words: text::words(sentence), is_live: true });
    }
}

/// Two facts with the same wording are one fact, said twice.
fn wording(fact: &Fact) -> String {
    format!("{}\n{}", folded(&fact.quote), fact.answers.as_deref().unwrap_or_default())
}

/// The worth of a statement that no rule recognised and that is neither a question nor routine.
pub(super) const STATEMENT: f64 = 2.0;

fn rank(mut entries: Vec<Entry>) -> Vec<Ranked> {
    entries.retain(|entry| entry.is_live);
    entries.sort_by_key(|entry| entry.fact.seq);
    let mut uses: HashMap<&str, usize> = HashMap::new();
    let mut alike: HashMap<&BTreeSet<String>, usize> = HashMap::new();
    for entry in &entries {
        *alike.entry(&entry.words).or_default() += 1;
        for word in &entry.words {
            *uses.entry(word).or_default() += 1;
        }
    }
    let said = || entries.iter().filter(|entry| entry.fact.speaker.is_none());
    let ends = [said().next(), said().next_back()].map(|end| end.map(|entry| entry.fact.seq));

    let worth = |entry: &Entry| {
        let is_routine = alike[&entry.words] >= ROUTINE;
        let class = match entry.fact.kind {
            FactKind::Statement if is_routine => STATEMENT - 1.0,
            _ if is_routine => STATEMENT - 0.5,
            // The rules miss many constraints, and `recall` is likelier to be asked for a number.
            _ if cues::may_bind(&folded(&entry.fact.quote)) => STATEMENT + 1.5,
            // The opening message holds the goal, and the last one what is being asked for now.
            FactKind::Statement if ends.contains(&Some(entry.fact.seq)) => STATEMENT + 0.5,
            FactKind::Statement if cues::is_question(&entry.fact.quote) => STATEMENT - 1.0,
            FactKind::Statement => STATEMENT,
            _ => STATEMENT + 1.0,
        };
        // What was said once, in words of its own, is the hardest to work out again.
        let rarity: f64 = entry.words.iter().map(|word| 1.0 / uses[word.as_str()] as f64).sum();
        class + 0.49 * rarity / (entry.words.len() + 1) as f64
    };
    let worths: Vec<_> = entries.iter().map(worth).collect();
    entries
        .into_iter()
        .zip(worths)
        .map(|(entry, worth)| Ranked { fact: entry.fact, worth })
        .collect()
}
