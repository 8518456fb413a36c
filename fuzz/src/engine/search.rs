//! One search. It counts processor time, so a busy or suspended machine shortens nothing and is not
//! taken for a hang. It goes on after a panic, so that a shallow finding hides no deeper one.

use std::collections::{HashMap, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, process, thread};

use fuzz_targets::{Check, Target, mutated};
use parking_lot::Mutex;

use crate::libfuzzer::{self, Subject, processor_time};

/// An input that computes for longer, or waits for this many ticks, hangs.
const MOST_WORK: Duration = Duration::from_secs(10);
const MOST_TICKS: u32 = 600;
const TICK: Duration = Duration::from_secs(1);
const RECENT_INPUTS: usize = 1024;

#[derive(Default)]
struct Search {
    folder: PathBuf,
    input: Vec<u8>,
    executions: u64,
    accepted: u64,
    /// The length of the shortest input for each place that panicked.
    findings: HashMap<String, usize>,
}

pub fn run(target: &'static Target, folder: &Path, seconds: u64) {
    let arguments = prepare(target, folder);
    let search = Arc::new(Mutex::new(Search { folder: folder.into(), ..Search::default() }));
    let (panicking, watched) = (search.clone(), search.clone());
    // This also hears of a panic that the product catches, on any thread.
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|at| format!("{}-{}", at.file(), at.line()));
        panicking.lock().keep(&place.unwrap_or_default(), &panic.to_string());
    }));
    thread::spawn(move || watch(&watched, Duration::from_secs(seconds)));

    let kept: Vec<_> = target.inputs().into_iter().map(|(_, input)| input).collect();
    let (words, accepted) = (target.words(), VecDeque::new());
    libfuzzer::run(
        arguments,
        Box::new(Runner { target, check: None, search, words, kept, accepted }),
    );
}

struct Runner {
    target: &'static Target,
    /// Started late, so that wasmtime's signal handlers come before libFuzzer's.
    check: Option<Check>,
    search: Arc<Mutex<Search>>,
    words: Vec<String>,
    kept: Vec<Vec<u8>>,
    accepted: VecDeque<Vec<u8>>,
}

impl Subject for Runner {
    fn test(&mut self, input: &[u8]) {
        input.clone_into(&mut self.search.lock().input);
        let check = self.check.get_or_insert_with(self.target.start);
        let is_accepted = panic::catch_unwind(AssertUnwindSafe(|| check(input))).unwrap_or(false);
        if is_accepted {
            self.accepted.push_front(input.to_vec());
            self.accepted.truncate(RECENT_INPUTS);
        }
        let mut search = self.search.lock();
        search.executions += 1;
        search.accepted += u64::from(is_accepted);
    }

    /// A corpus fills with broken inputs, so some edits start from a sound one instead.
    fn mutate(&mut self, input: &[u8], seed: u32) -> Option<Vec<u8>> {
        let mut rng = fastrand::Rng::with_seed(seed.into());
        let start = match rng.u8(..10) {
            0..3 => return None,
            3 => rng.choice(&self.kept)?.as_slice(),
            4 | 5 => rng.choice(&self.accepted)?.as_slice(),
            _ => input,
        };
        Some(mutated(start, &self.words, &mut rng))
    }
}

/// Lays out the corpus and the dictionary, and gives libFuzzer's arguments.
fn prepare(target: &Target, folder: &Path) -> Vec<String> {
    for part in ["corpus", "findings"] {
        fs::create_dir_all(folder.join(part)).unwrap();
    }
    for (number, (_, input)) in target.inputs().into_iter().enumerate() {
        fs::write(folder.join(format!("corpus/kept-{number}")), input).unwrap();
    }
    let escaped =
        |word: &str| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<Vec<_>>();
    let lines = target.words().into_iter().map(|word| format!("\"{}\"", escaped(&word).concat()));
    fs::write(folder.join("words"), lines.collect::<Vec<_>>().join("\n")).unwrap();
    let folder = folder.display();
    vec![
        "hookwell-fuzz".to_owned(),
        "-timeout=0".to_owned(),
        "-report_slow_units=86400".to_owned(),
        "-reload=0".to_owned(),
        // With this many counters, that schedule takes more time than the targets.
        "-entropic=0".to_owned(),
        format!("-max_len={}", target.most_bytes),
        format!("-dict={folder}/words"),
        format!("-artifact_prefix={folder}/findings/"),
        format!("{folder}/corpus"),
    ]
}

/// Keeps `totals` up to date, with the earlier searches in it, and ends this one at `budget`.
fn watch(search: &Mutex<Search>, budget: Duration) {
    let totals = search.lock().folder.join("totals");
    let earlier = fs::read_to_string(&totals).unwrap_or_default();
    let mut earlier = earlier.split_whitespace().map(|count| count.parse().unwrap_or(0));
    let [seconds, executions, accepted]: [u64; 3] = [(); 3].map(|()| earlier.next().unwrap_or(0));
    let (mut seen, mut seen_at, mut ticks) = (0, Duration::ZERO, 0);
    loop {
        thread::sleep(TICK);
        let (mut search, now) = (search.lock(), processor_time());
        let seconds = seconds + now.as_secs();
        let counts = (executions + search.executions, accepted + search.accepted);
        fs::write(&totals, format!("{seconds} {} {}\n", counts.0, counts.1)).unwrap();
        ticks += 1;
        if search.executions != seen {
            (seen, seen_at, ticks) = (search.executions, now, 0);
        } else if now - seen_at > MOST_WORK || ticks > MOST_TICKS {
            search.keep(&format!("hang-{seconds}"), "it did not end");
            process::abort();
        }
        if seconds >= budget.as_secs() {
            libfuzzer::interrupt();
        }
    }
}

impl Search {
    fn keep(&mut self, place: &str, message: &str) {
        let name: Vec<_> = place.rsplit('/').take(2).collect();
        let name = name.into_iter().rev().collect::<Vec<_>>().join("-");
        if self.findings.get(&name).is_none_or(|&shortest| self.input.len() < shortest) {
            let findings = self.folder.join("findings");
            drop(fs::write(findings.join(&name), &self.input));
            drop(fs::write(findings.join(format!("{name}.why")), message));
            self.findings.insert(name, self.input.len());
        }
    }
}
