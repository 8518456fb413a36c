//! Runs one target under libFuzzer, for a stretch of processor time. `scripts/fuzz` builds it.
//!
//! ```text
//! hookwell-fuzz                            lists the targets
//! hookwell-fuzz TARGET FOLDER SECONDS      searches, and keeps its corpus and findings in FOLDER
//! hookwell-fuzz TARGET FILE                tries one input
//! ```

mod libfuzzer;
mod search;

use std::path::Path;

use fuzz_targets::{TARGETS, Target};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let target = |name: &str| Target::named(name).expect("no such target");
    match arguments.as_slice() {
        [name, folder, seconds] => {
            search::run(target(name), Path::new(folder), seconds.parse().expect("seconds"));
        }
        [name, file] => {
            let accepted = (target(name).start)()(&std::fs::read(file).expect("an input"));
            println!("{}", if accepted { "accepted" } else { "refused" });
        }
        _ => TARGETS.iter().for_each(|target| println!("{}", target.name)),
    }
}
