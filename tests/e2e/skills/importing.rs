use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{each, write_skill};
use crate::support::{Home, Ran, shared};

#[cfg(unix)]
#[test]
fn every_shared_case_scans_and_imports_as_expected() {
    let Some(cases) = shared("skill-cases") else { return };
    let (home, mut count) = (Home::new(), 0);
    for entry in fs::read_dir(&cases).unwrap().map(Result::unwrap).filter(|it| it.path().is_dir()) {
        let case = entry.file_name().into_string().unwrap();
        for file in walkdir::WalkDir::new(entry.path()).into_iter().map(Result::unwrap) {
            if let Ok(bytes) = fs::read(file.path()) {
                home.write(file.path().strip_prefix(&cases).unwrap().to_str().unwrap(), bytes);
            }
        }
        let expected: Value =
            serde_json::from_slice(&fs::read(entry.path().join("expected.json")).unwrap()).unwrap();
        for (link, target) in expected["links"].as_object().into_iter().flatten() {
            let link = home.scratch(&case).join(link);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(target.as_str().unwrap(), link).unwrap();
        }
        let (root, status) =
            (format!("{case}/skills"), i32::from(expected.get("error_mentions").is_some()));

        let scan = home.run(&["--json", "skill", "scan", &root]).expect(status).json();
        let import = home
            .run(&["--json", "skill", "import", &root, "--namespace", &case])
            .expect(status)
            .json();

        let mut wanted = expected["skills"].as_array().unwrap().clone();
        wanted.sort_by_key(|skill| skill["name"].as_str().unwrap().to_owned());
        assert_eq!(each(&scan["skills"], "name"), each(&json!(wanted), "name"), "{case}");
        assert_eq!(import["skills"].as_array().unwrap().len(), wanted.len(), "{case}");
        let words =
            |text: &Value| text.as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        for (wanted, got) in wanted.iter().zip(scan["skills"].as_array().unwrap()) {
            assert_eq!(words(&got["description"]), words(&wanted["description"]), "{case}");
            assert!(
                got["body"].as_str().unwrap().contains(wanted["body_contains"].as_str().unwrap()),
                "{case}"
            );
        }
        if let Some(first) = scan["skills"].get(0) {
            let read =
                home.ok(&["skill", "read", &format!("{case}/{}", first["name"].as_str().unwrap())]);
            assert_eq!(read.replace("\r\n", "\n"), first["body"], "{case}");
        }
        for (list, mentions) in [("warnings", "warning_mentions"), ("errors", "error_mentions")] {
            for mention in expected[mentions].as_array().into_iter().flatten() {
                for report in [&scan, &import] {
                    let said = report[list].to_string().to_lowercase();
                    assert!(
                        said.contains(mention.as_str().unwrap()),
                        "{case}: {mention} is not in {said}"
                    );
                }
            }
        }
        count += 1;
    }
    assert!(count > 0);
}

#[test]
fn a_scan_needs_no_home_and_fails_if_a_skill_was_left_out() {
    let home = Home::empty();
    write_skill(&home, "good", "Works.\nallowed-tools: Read, Bash(ls *)", "Body.\r\n");
    home.write("skills/bad/SKILL.md", "# No frontmatter\n");

    let scan = home.run(&["--json", "skill", "scan", "skills"]).expect(1).json();

    assert_eq!(scan["skills"][0]["allowed_tools"], json!(["Read", "Bash(ls *)"]));
    assert_eq!(scan["skills"][0]["body"], "Body.\n");
    home.run(&["skill", "scan", "skills"])
        .expect(1)
        .says("skills/bad/SKILL.md: it has no frontmatter");
    assert!(!home.path().exists());
}

#[test]
fn a_collection_is_one_generation_and_importing_again_versions_only_what_changed() {
    let home = Home::new();
    for name in ["a", "b", "c"] {
        write_skill(&home, name, "Does it.\nversion: 1.2", "One.\n");
    }
    let first = home.json(&["skill", "import", "skills"]);
    let same = home.json(&["skill", "import", "skills"]);
    write_skill(&home, "b", "Does it.\nversion: 1.2", "Two.\n");

    let dry = home.json(&["skill", "import", "skills", "--dry-run"]);
    assert_eq!(home.ok(&["skill", "read", "b"]), "One.\n");
    let second = home.json(&["skill", "import", "skills"]);

    assert_eq!(same["generation"], first["generation"]);
    assert_eq!(second["generation"], first["generation"].as_u64().unwrap() + 1);
    assert_eq!(each(&second["skills"], "status"), ["unchanged", "updated", "unchanged"]);
    assert_eq!(
        each(&second["skills"], "package"),
        ["local/a@1.2.0", "local/b@1.2.1", "local/c@1.2.0"]
    );
    assert_eq!(dry["skills"], second["skills"]);
    assert_eq!(home.ok(&["skill", "read", "b"]), "Two.\n");
}

#[test]
fn importing_again_does_not_undo_a_rollback_or_a_revocation() {
    let home = Home::new();
    for body in ["good\n", "bad\n"] {
        write_skill(&home, "a", "Does it.", body);
        home.ok(&["skill", "import", "skills"]);
    }
    let bad = home.json(&["skill", "list"])["skills"][0]["package"].as_str().unwrap().to_owned();

    for undo in [["rollback", "a"], ["revoke", &bad]] {
        home.ok(&undo);
        let again = home.json(&["skill", "import", "skills"]);

        assert_eq!(each(&again["skills"], "status"), ["held"]);
        assert_eq!(home.ok(&["skill", "read", "a"]), "good\n");
    }
}

#[test]
fn an_import_is_untrusted_until_approved_and_a_change_is_untrusted_again() {
    let home = Home::new();
    write_skill(&home, "a", "Does it.", "One.\n");
    let trust = |args: &[&str]| {
        home.json(&[&["skill", "import", "skills"], args].concat())["skills"][0]["trust"].clone()
    };

    assert_eq!(trust(&[]), "untrusted");
    assert_ne!(trust(&["--approve"]), "untrusted");
    assert_ne!(trust(&[]), "untrusted");
    assert_ne!(trust(&["--approve", "--namespace", "acme"]), "untrusted");
    write_skill(&home, "a", "Does it.", "Two.\n");
    assert_eq!(trust(&[]), "untrusted");
}

#[cfg(unix)]
#[test]
fn an_unsafe_skill_is_refused_by_name_and_stops_no_other() {
    let home = Home::new();
    for name in ["cased", "disguised", "good", "leaky"] {
        write_skill(&home, name, "Does it.", "Body.\n");
    }
    let outside = home.write("private.txt", "not for a model");
    std::os::unix::fs::symlink(outside, home.scratch("skills/leaky/notes.txt")).unwrap();
    std::os::unix::fs::symlink("SKILL.md", home.scratch("skills/good/README.md")).unwrap();
    home.write("skills/cased/a.txt", "1");
    home.write("skills/cased/A.txt", "2");
    home.write("skills/disguised/hookwell.toml", "kind = \"prompt\"\nname = \"disguised\"\n");
    home.write("skills/disguised/prompt.md", "Hello");
    let ignores_case = fs::read(home.scratch("skills/cased/a.txt")).unwrap() == b"2";

    let ran =
        home.run(&["skill", "import", "skills"]).expect(1).says("notes.txt").says("disguised");

    if !ignores_case {
        ran.says("collides");
        assert_eq!(each(&home.json(&["skill", "list"])["skills"], "name"), ["good"]);
    }
    assert!(home.ok(&["skill", "read", "good", "README.md"]).contains("Body."));
    assert_eq!(super::tamper(&home, "not for a model", "not for a model"), 0);
    home.run(&["show", "disguised"]).expect(1);
}

#[test]
fn the_largest_skill_that_people_have_published_fits() {
    let home = Home::new();
    write_skill(&home, "big", "Has it all.", &"A line of the body.\n".repeat(15_000));
    for file in 0..1_104 {
        home.write(
            &format!("skills/big/a/b/c/d/e/{}/{file}.txt", file % 8),
            format!("{file:>14000}"),
        );
    }

    home.ok(&["skill", "import", "skills"]);

    assert_eq!(home.ok(&["skill", "read", "big", "a/b/c/d/e/7/1103.txt"]).trim(), "1103");
}

pub fn git(folder: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder)
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.org"])
        .args(args);
    git.env("GIT_CONFIG_GLOBAL", folder.join("none")).env("GIT_CONFIG_NOSYSTEM", "1");
    Ran::of(&mut git, b"").expect(0).stdout.trim().to_owned()
}

pub fn commit(folder: &Path) -> String {
    for step in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Change"]] {
        git(folder, step);
    }
    git(folder, &["rev-parse", "HEAD"])
}

#[test]
fn an_import_from_a_git_url_records_the_commit() {
    let home = Home::new();
    let repository = home.scratch("skills");
    write_skill(&home, "a", "Does it.", "One.\n");
    write_skill(&home, "b", "Does it.", "One.\n");
    let first = commit(&repository);
    git(&repository, &["tag", "v1"]);
    write_skill(&home, "a", "Does it.", "Two.\n");
    let second = commit(&repository);
    let url = format!("file://{}", repository.display());

    let tagged = home.json(&["skill", "import", &format!("{url}#v1:a")]);
    assert_eq!(tagged["skills"].as_array().unwrap().len(), 1);
    assert_eq!(
        home.json(&["show", "a"])["source"],
        json!({"url": url, "commit": first, "path": "a"})
    );
    home.ok(&["skill", "import", &url]);

    assert_eq!(home.json(&["show", "a"])["source"]["commit"], second);
    assert_eq!(home.ok(&["skill", "read", "a"]), "Two.\n");
    home.run(&["skill", "import", &format!("{url}#v9")]).expect(1).says("cannot fetch");
}

#[cfg(unix)]
#[test]
fn a_repository_cannot_link_to_this_machine_s_skills() {
    let home = Home::empty();
    write_skill(&home, "private", "Not the repository's.", "");
    home.write("repository/file/.keep", "");
    let link = |to: &str, from: &str| {
        std::os::unix::fs::symlink(home.scratch(to), home.scratch(from)).unwrap()
    };
    link("skills/private", "repository/folder");
    link("skills/private/SKILL.md", "repository/file/SKILL.md");
    commit(&home.scratch("repository"));

    let url = format!("file://{}", home.scratch("repository").display());
    let scan = home.run(&["--json", "skill", "scan", &url]).expect(1).json();

    assert_eq!((scan["skills"].clone(), scan["errors"].as_array().unwrap().len()), (json!([]), 2));
}

#[test]
fn discovery_reads_each_host_s_folders_with_the_project_first_and_skips_synced_copies() {
    let home = Home::new();
    write_skill(&home, "synced", "Ours.", "");
    home.ok(&["skill", "import", "skills", "--approve"]);
    home.ok(&["skill", "sync", "user/.claude/skills"]);
    home.write("project/.git/HEAD", "");
    home.write("project/app/.keep", "");
    for (folder, name) in [
        ("project/.claude", "both"),
        ("project/app/.pi", "pi-project"),
        ("user/.claude", "both"),
        ("user/.agents", "agents"),
        ("user/.codex", "codex"),
        ("user/.gemini", "gemini"),
        ("user/.pi/agent", "pi"),
        (".agents", "above-the-project"),
    ] {
        home.write(
            &format!("{folder}/skills/{name}/SKILL.md"),
            format!("---\ndescription: {folder}\n---\n"),
        );
    }
    let mut command = home.command(&["--json", "skill", "scan", "--discover"]);
    command.env_clear().current_dir(home.scratch("project/app"));
    command.env("HOME", home.scratch("user")).env("USERPROFILE", home.scratch("user"));

    let scan = Ran::of(&mut command, b"").expect(0).json();

    assert_eq!(
        each(&scan["skills"], "name"),
        ["agents", "both", "codex", "gemini", "pi", "pi-project"]
    );
    assert_eq!(scan["skills"][1]["description"], "project/.claude");
}
