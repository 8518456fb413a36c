//! For the tests of `docs/limits.md`, in every test binary: both sides of a limit, under a cap on
//! memory and time.
#![allow(dead_code, reason = "no test binary uses all of it")]

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

/// Set in a capped process, to the [`run_id`].
const INSIDE: &str = "HOOKWELL_TEST_CAPPED";

/// Checks that `attempt` works at `limit`, and that one more is refused with `words`.
#[track_caller]
pub fn holds_at<T, E: Display>(
    limit: usize,
    words: &str,
    mut attempt: impl FnMut(usize) -> Result<T, E>,
) {
    if let Err(error) = attempt(limit) {
        panic!("{limit} was refused: {:.2000}", error.to_string());
    }
    let Err(error) = attempt(limit + 1) else { panic!("one more than {limit} was taken") };
    assert!(error.to_string().contains(words), "{words:?} is not in: {:.2000}", error.to_string());
}

/// Whether to run the long versions of the tests, as `scripts/soak` does.
pub fn is_soak() -> bool {
    std::env::var_os("HOOKWELL_SOAK").is_some()
}

/// The same in a test binary and in the capped processes that it starts, and in no other run.
pub fn run_id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(|| {
        let now = UNIX_EPOCH.elapsed().unwrap().as_nanos();
        std::env::var(INSIDE).unwrap_or_else(|_| format!("run-{}-{now}", std::process::id()))
    });
    &ID
}

/// As a test's first line: runs the test in a process of its own, and fails it if that or any
/// process that it starts holds more memory, or if together they use more processor time.
macro_rules! capped {
    ($mib:literal MiB, $seconds:literal s) => {
        #[cfg(target_os = "linux")]
        if crate::boundary::cap::has_run_under($mib, $seconds) {
            return;
        }
    };
    ($mib:literal MiB, $seconds:literal s, soak only) => {
        if !crate::boundary::is_soak() {
            return eprintln!("skipped: run scripts/soak");
        }
        capped!($mib MiB, $seconds s);
    };
}

#[cfg(target_os = "linux")]
pub mod cap {
    use std::fs;
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::time::{Duration, Instant};

    use super::{INSIDE, run_id};

    /// Processor time does not grow on a busy machine; this only ends a test that hangs.
    const HANGING: Duration = Duration::from_secs(600);
    const TICKS_IN_A_SECOND: u64 = 100;

    /// False in the capped process, which is to run the test's body.
    pub fn has_run_under(most_mib: u64, most_seconds: u64) -> bool {
        if std::env::var_os(INSIDE).is_some() {
            return false;
        }
        let name = std::thread::current().name().unwrap().to_owned();
        let output = tempfile::NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([&name, "--exact", "--nocapture"]).env(INSIDE, run_id()).process_group(0);
        let mut child = command.stdout(file()).stderr(file()).spawn().unwrap();

        let (began, mut mib, mut seconds) = (Instant::now(), 0, 0);
        while child.try_wait().unwrap().is_none() {
            let now = used_by_group(child.id());
            (mib, seconds) = (mib.max(now.0), seconds.max(now.1));
            if mib > most_mib || seconds > most_seconds || began.elapsed() > HANGING {
                let kill = format!("kill -KILL -{}", child.id());
                Command::new("sh").args(["-c", &kill]).status().unwrap();
                child.wait().unwrap();
                panic!("over its cap, with {mib} MiB and {seconds} s after {:?}", began.elapsed());
            }
            std::thread::sleep(Duration::from_millis(50));
        }

        let output = String::from_utf8_lossy(&fs::read(output.path()).unwrap()).into_owned();
        assert!(output.contains("test result: ok. 1 passed"), "{output}");
        output.lines().filter(|line| line.contains("skipped: ")).for_each(|it| eprintln!("{it}"));
        eprintln!("{name}: {mib} of {most_mib} MiB, {seconds} of {most_seconds} s");
        true
    }

    /// The highest peak of resident MiB in a process group, and its processor seconds so far.
    fn used_by_group(group: u32) -> (u64, u64) {
        let member = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.parse::<u32>().ok()?;
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').take(15).collect();
            (fields[2].parse() == Ok(group)).then_some(())?;
            // Its own time, and that of the children that it has waited for.
            let ticks = fields[11..].iter().flat_map(|it| it.parse::<u64>()).sum::<u64>();
            let status = fs::read_to_string(entry.path().join("status")).ok()?;
            let peak = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
            Some((peak.parse::<u64>().ok()?, ticks))
        };
        let members = fs::read_dir("/proc").unwrap().flatten().filter_map(member);
        let (kib, ticks) = members.fold((0, 0), |all, one| (one.0.max(all.0), all.1 + one.1));
        (kib >> 10, ticks / TICKS_IN_A_SECOND)
    }
}
