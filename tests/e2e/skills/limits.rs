//! Just under and just over the limits on repositories, synced folders and models.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use super::importing::{commit, git};
use super::model::{Endpoint, reply, response};
use super::write_skill;
use crate::boundary::holds_at;
use crate::support::{Home, Ran};

const SKILL: &str = "---\ndescription: d\n---\n";

/// Scans the repository `skills`, and checks that no copy of it is left.
fn scan(home: &Home) -> Result<(), String> {
    let url = format!("file://{}", home.scratch("skills").display());
    fs::create_dir_all(home.scratch("tmp")).unwrap();
    let ran =
        Ran::of(home.command(&["skill", "scan", &url]).env("TMPDIR", home.scratch("tmp")), b"");
    assert_eq!(fs::read_dir(home.scratch("tmp")).unwrap().count(), 0);
    if ran.status == Some(0) { Ok(()) } else { Err(ran.stderr) }
}

/// Makes the repository's head a tree of these entries, and gives that tree.
fn commit_tree(home: &Home, entries: impl Iterator<Item = String>) -> String {
    let folder = home.scratch("skills");
    let mut mktree = Command::new("git");
    let tree =
        Ran::of(mktree.arg("mktree").current_dir(&folder), entries.collect::<String>().as_bytes());
    let tree = tree.expect(0).stdout.trim().to_owned();
    git(&folder, &["update-ref", "HEAD", &git(&folder, &["commit-tree", "-m", "Change", &tree])]);
    tree
}

#[test]
fn a_small_repository_that_names_a_billion_files_is_refused_before_any_is_written() {
    capped!(128 MiB, 30 s);
    let home = Home::empty();
    home.write("skills/a/SKILL.md", SKILL);
    commit(&home.scratch("skills"));
    let mut tree = git(&home.scratch("skills"), &["rev-parse", "HEAD^{tree}"]);
    for _ in 0..9 {
        tree = commit_tree(&home, (0..10).map(|n| format!("040000 tree {tree}\t{n}\n")));
    }

    let error = scan(&home).unwrap_err();

    assert!(error.contains("the checkout of file://") && error.contains("1 GiB"), "{error}");
}

#[test]
fn a_repositorys_files_may_have_one_gib_counting_4_kib_for_each() {
    capped!(256 MiB, 200 s, soak only);
    let (home, size) = (Home::empty(), (1 << 20) - 4_096);
    home.write("skills/SKILL.md", SKILL);
    home.write("skills/part", vec![0; size]);

    holds_at(1 << 30, "1 GiB", |bytes| {
        home.write("skills/rest", vec![0; bytes - (1_023 << 20) - 2 * 4_096 - SKILL.len()]);
        let folder = home.scratch("skills");
        commit(&folder);
        let blob = |path| git(&folder, &["rev-parse", &format!("HEAD:{path}")]);
        let (part, mut all) = (blob("part"), vec![(blob("rest"), "rest".to_owned())]);
        all.push((blob("SKILL.md"), "SKILL.md".into()));
        all.extend((0..1_023).map(|n| (part.clone(), n.to_string())));
        commit_tree(&home, all.iter().map(|(blob, name)| format!("100644 blob {blob}\t{name}\n")));
        scan(&home)
    });
}

#[test]
fn a_download_is_stopped_past_one_gib() {
    capped!(2048 MiB, 300 s, soak only);
    let scan_with = |bytes: u64| {
        let home = Home::empty();
        let folder = home.scratch("skills");
        home.write("skills/a/SKILL.md", SKILL);
        git(&folder, &["init", "-q"]);
        git(&folder, &["config", "core.compression", "0"]);
        File::create(folder.join("large")).unwrap().set_len(bytes).unwrap();
        commit(&folder);
        scan(&home)
    };

    scan_with(1_023 << 20).unwrap();
    assert!(scan_with(1_025 << 20).unwrap_err().contains("the download of file://"));
}

#[test]
fn the_record_of_a_synced_folder_may_have_512_mib() {
    capped!(1024 MiB, 120 s, soak only);
    let home = Home::new();
    write_skill(&home, "a", "Does it.", "");
    home.ok(&["skill", "import", "skills", "--approve"]);
    home.ok(&["skill", "sync", "synced"]);
    let path = home.scratch("synced/.hookwell-sync/files.json");
    let mut record = fs::read(&path).unwrap();

    holds_at(512 << 20, "536870912 bytes", |bytes| {
        record.resize(bytes, b' ');
        fs::write(&path, &record).unwrap();
        let ran = home.run(&["skill", "sync", "synced"]);
        if ran.status == Some(0) { Ok(()) } else { Err(ran.stderr) }
    });
}

#[test]
fn a_models_reply_may_have_8_mib() {
    capped!(256 MiB, 30 s);
    let body =
        json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}).to_string();

    holds_at(8 << 20, "8 MiB", |bytes| {
        Endpoint::script(&[response(200, "", " ".repeat(bytes - body.len()) + &body)]).ask()
    });
}

#[test]
fn a_model_is_waited_for_if_it_asks_for_a_minute_and_no_more() {
    capped!(128 MiB, 30 s, soak only);
    holds_at(60, "again in 61s", |seconds| {
        let busy = response(429, &format!("retry-after: {seconds}\r\n"), "{}");
        Endpoint::script(&[busy, reply("Hi", "stop")]).ask()
    });
}
