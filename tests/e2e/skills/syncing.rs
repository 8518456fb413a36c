use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::write_skill;
use crate::support::Home;

const SYNC: [&str; 3] = ["skill", "sync", "out"];

/// Publishes `notes` with exactly these files beside its `SKILL.md`.
fn publish(home: &Home, body: &str, files: &[&str]) {
    let _ = fs::remove_dir_all(home.scratch("skills"));
    write_skill(home, "notes", "Takes notes.", body);
    for file in files {
        home.write(&format!("skills/notes/{file}"), body);
    }
    home.ok(&["publish", "skills/notes", "--enable"]);
}

/// Each file under `out`, as `path=last line`.
fn synced(home: &Home) -> Vec<String> {
    let walk = walkdir::WalkDir::new(home.scratch("out")).sort_by_file_name().into_iter();
    let entries =
        walk.filter_entry(|entry| entry.file_name() != ".hookwell-sync").map(Result::unwrap);
    let line = |entry: walkdir::DirEntry| {
        let text = fs::read_to_string(entry.path()).unwrap();
        let path = entry.path().strip_prefix(home.scratch("out")).unwrap();
        format!("{}={}", path.display(), text.lines().last().unwrap())
    };
    entries.filter(|entry| entry.file_type().is_file()).map(line).collect()
}

#[test]
fn an_update_a_rollback_and_a_disable_each_reach_the_folder() {
    let home = Home::new();
    publish(&home, "one", &["docs", "old/a.md"]);
    home.ok(&SYNC);
    let first = synced(&home);
    assert_eq!(first, ["notes/SKILL.md=one", "notes/docs=one", "notes/old/a.md=one"]);

    publish(&home, "two", &["docs/b.md", "old"]);
    home.ok(&SYNC);
    assert_eq!(synced(&home), ["notes/SKILL.md=two", "notes/docs/b.md=two", "notes/old=two"]);

    home.ok(&["rollback", "notes"]);
    home.ok(&SYNC);
    assert_eq!(synced(&home), first);
    assert_eq!(home.json(&SYNC)["unchanged"], 1);

    home.ok(&["disable", "notes"]);
    assert_eq!(home.json(&SYNC)["removed"], json!(["notes"]));
    assert!(!home.scratch("out/notes").exists());
}

#[test]
fn a_file_that_sync_did_not_write_is_never_touched_even_by_force() {
    let home = Home::new();
    publish(&home, "one", &[]);
    home.ok(&SYNC);
    home.write("out/notes/extra.md", "mine");
    home.write("out/taken/SKILL.md", "mine");
    publish(&home, "two", &["extra.md"]);
    write_skill(&home, "taken", "Has a name in use.", "theirs");
    write_skill(&home, "free", "Has a free name.", "theirs");
    home.ok(&["skill", "import", "skills/taken", "skills/free", "--approve"]);

    home.run(&["skill", "sync", "out", "--force"]).expect(1).says("extra.md").says("out/taken");
    assert_eq!(
        synced(&home),
        [
            "free/SKILL.md=theirs",
            "notes/SKILL.md=one",
            "notes/extra.md=mine",
            "taken/SKILL.md=mine"
        ]
    );

    for name in ["notes", "taken", "free"] {
        home.ok(&["disable", name]);
    }
    home.ok(&SYNC);
    assert_eq!(synced(&home), ["notes/extra.md=mine", "taken/SKILL.md=mine"]);
}

#[test]
fn an_edit_is_kept_until_forced_and_a_deleted_file_comes_back() {
    let home = Home::new();
    publish(&home, "one", &["a.md"]);
    home.ok(&SYNC);

    fs::remove_file(home.scratch("out/notes/a.md")).unwrap();
    home.ok(&SYNC);
    home.write("out/notes/SKILL.md", "edited");
    home.run(&SYNC).expect(1).says("SKILL.md");
    assert_eq!(synced(&home), ["notes/SKILL.md=edited", "notes/a.md=one"]);

    home.ok(&["skill", "sync", "out", "--force"]);
    assert_eq!(synced(&home), ["notes/SKILL.md=one", "notes/a.md=one"]);
}

#[test]
fn untrusted_skills_go_there_only_on_request() {
    let home = Home::new();
    write_skill(&home, "stranger", "Came from elsewhere.", "body");
    home.ok(&["skill", "import", "skills"]);

    assert!(home.ok(&SYNC).contains("1 untrusted kept out"));
    assert_eq!(synced(&home), [""; 0]);
    home.ok(&["skill", "sync", "out", "--untrusted"]);
    assert_eq!(synced(&home), ["stranger/SKILL.md=body"]);
    home.ok(&SYNC);
    assert_eq!(synced(&home), [""; 0]);
}

#[cfg(unix)]
#[test]
fn sync_keeps_run_bits_and_follows_no_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let home = Home::new();
    write_skill(&home, "notes", "Takes notes.", "one");
    let script = home.write("skills/notes/bin/run", "one");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    home.ok(&["publish", "skills/notes", "--enable"]);
    home.ok(&SYNC);
    assert_ne!(
        fs::metadata(home.scratch("out/notes/bin/run")).unwrap().permissions().mode() & 0o100,
        0
    );
    fs::rename(home.scratch("out/notes/bin"), home.scratch("elsewhere")).unwrap();
    symlink(home.scratch("elsewhere"), home.scratch("out/notes/bin")).unwrap();

    publish(&home, "two", &["bin/run"]);
    home.run(&["skill", "sync", "out", "--force"]).expect(1).says("bin/run");

    assert_eq!(fs::read_to_string(home.scratch("elsewhere/run")).unwrap(), "one");
}

#[test]
fn a_record_that_names_a_path_outside_the_folder_is_refused() {
    let home = Home::new();
    let kept = home.write("kept.txt", "mine");
    let files = json!({"../../kept.txt": [hookwell::registry::Digest::of(b"mine")]});
    home.write("out/a/.keep", "");
    home.write(
        "out/.hookwell-sync/files.json",
        json!({"format": 1, "skills": {"a": files}}).to_string(),
    );

    home.run(&SYNC).expect(1).says("is not a record that sync wrote");

    assert!(fs::exists(kept).unwrap());
    home.write("out/.hookwell-sync/files.json", r#"{"format": 2}"#);
    home.run(&SYNC).expect(1).says("upgrade Hookwell");
}

#[test]
fn a_watching_sync_follows_a_rollback() {
    struct Watcher(std::process::Child);
    impl Drop for Watcher {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
    let home = Home::new();
    publish(&home, "one", &[]);
    publish(&home, "two", &[]);
    let mut command = home.command(&["--json", "skill", "sync", "out", "--watch"]);
    let mut watcher = Watcher(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut reports = BufReader::new(watcher.0.stdout.take().unwrap()).lines();
    reports.next().unwrap().unwrap();

    home.ok(&["rollback", "notes"]);
    reports.next().unwrap().unwrap();

    assert_eq!(synced(&home), ["notes/SKILL.md=one"]);
}

#[test]
fn a_damaged_skill_is_not_written_and_stops_no_other() {
    let home = Home::new();
    write_skill(&home, "a", "Comes first.", "as stored");
    write_skill(&home, "b", "Comes next.", "sound");
    home.ok(&["skill", "import", "skills", "--approve"]);
    assert!(super::tamper(&home, "as stored", "as edited") > 0);

    home.run(&SYNC).expect(3).says("out/a");
    assert_eq!(synced(&home), ["b/SKILL.md=sound"]);

    home.ok(&["skill", "import", "skills"]);
    home.ok(&SYNC);
    assert_eq!(synced(&home), ["a/SKILL.md=as stored", "b/SKILL.md=sound"]);
}
