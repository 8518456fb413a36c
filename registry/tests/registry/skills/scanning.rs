//! Finding skills in folders and archives.

use std::io::Write;
use std::path::Path;

use hookwell_registry::skills::{Notice, Scan, SkillSource, scan};
use zip::write::SimpleFileOptions;

use super::{skill, write};

fn scanned(roots: &[&Path]) -> Scan {
    scan(&roots.iter().map(|root| SkillSource::open(root).unwrap()).collect::<Vec<_>>())
}

fn names(scan: &Scan) -> Vec<&str> {
    scan.skills.iter().map(|skill| skill.document.name.as_str()).collect()
}

fn mentions(notices: &[Notice], words: &str) -> bool {
    notices.iter().any(|notice| notice.to_string().contains(words))
}

#[test]
fn skills_are_found_in_category_and_dot_folders_but_not_among_dependencies() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), ".curated/a/SKILL.MD", skill("a", "d"));
    write(root.path(), "x/y/z/b/Skill.md", skill("b", "d"));
    write(root.path(), "loose.md", skill("loose", "d"));
    write(root.path(), "node_modules/c/SKILL.md", skill("c", "d"));

    let scan = scanned(&[root.path()]);

    assert_eq!(names(&scan), ["a", "b"]);
    assert!(scan.warnings.is_empty() && scan.errors.is_empty(), "{scan:?}");
}

#[test]
fn a_skill_inside_another_is_one_of_its_files() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "outer/SKILL.md", skill("outer", "d"));
    write(root.path(), "outer/templates/inner/SKILL.md", "not even a skill");

    let scan = scanned(&[root.path()]);

    assert_eq!(names(&scan), ["outer"]);
    assert!(mentions(&scan.warnings, "templates/inner") && scan.errors.is_empty());
}

#[test]
fn a_shared_name_goes_to_the_earlier_source_then_its_own_folder_then_the_first_path() {
    let root = tempfile::tempdir().unwrap();
    for (folder, name) in
        [("one/a", "n"), ("one/z/n", "n"), ("one/c", "m"), ("one/b", "m"), ("two/m", "m")]
    {
        write(root.path(), &format!("{folder}/SKILL.md"), skill(name, folder));
    }

    let scan = scanned(&[&root.path().join("one"), &root.path().join("two")]);

    let winners: Vec<_> = scan.skills.iter().map(|skill| &skill.document.description).collect();
    assert_eq!(winners, ["one/b", "one/z/n"]);
    for loser in ["one/a", "one/c", "two/m"] {
        assert!(mentions(&scan.warnings, &format!("{loser}: it is passed over")), "{loser}");
    }
}

#[test]
fn a_folder_past_the_depth_limit_is_reported() {
    capped!(128 MiB, 20 s);
    let root = tempfile::tempdir().unwrap();
    write(root.path(), &format!("{}near/SKILL.md", "a/".repeat(31)), skill("near", "d"));
    write(root.path(), &format!("{}far/SKILL.md", "b/".repeat(32)), skill("far", "d"));

    let scan = scanned(&[root.path()]);

    assert_eq!(names(&scan), ["near"]);
    assert!(mentions(&scan.errors, "far: it was not searched"));
}

#[cfg(unix)]
#[test]
fn each_real_file_counts_once_and_a_loop_of_links_ends() {
    use std::os::unix::fs::symlink;
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "real/SKILL.md", skill("real", "d"));
    write(root.path(), "broken/notes.txt", "");
    symlink("real", root.path().join("alias")).unwrap();
    symlink(".", root.path().join("loop")).unwrap();
    symlink("gone.md", root.path().join("broken/SKILL.md")).unwrap();

    let scan = scanned(&[root.path(), root.path()]);

    assert_eq!(names(&scan), ["real"]);
    assert!(scan.warnings.is_empty(), "{:?}", scan.warnings);
    assert!(scan.errors.len() == 1 && mentions(&scan.errors, "broken/SKILL.md"));
}

fn archive(path: &Path, entries: &[(&str, &[u8])]) {
    let mut zip = zip::ZipWriter::new(std::fs::File::create(path).unwrap());
    for (name, bytes) in entries {
        match bytes.strip_prefix(b"-> ") {
            Some(target) => zip
                .add_symlink(*name, str::from_utf8(target).unwrap(), SimpleFileOptions::default())
                .unwrap(),
            None => {
                zip.start_file(*name, SimpleFileOptions::default()).unwrap();
                zip.write_all(bytes).unwrap();
            }
        }
    }
    zip.finish().unwrap();
}

#[test]
fn an_archive_may_hold_one_skill_at_its_top_or_a_collection() {
    let root = tempfile::tempdir().unwrap();
    let (one, many) = (root.path().join("tide-reader.skill"), root.path().join("all.ZIP"));
    archive(&one, &[("SKILL.md", b"---\ndescription: d\n---\n")]);
    archive(&many, &[("x/a/SKILL.md", skill("a", "d").as_bytes()), ("x/b/SKILL.md", b"none")]);

    let scan = scanned(&[&one, &many]);

    assert_eq!(names(&scan), ["a", "tide-reader"]);
    assert!(mentions(&scan.errors, "all.ZIP/x/b/SKILL.md: it has no frontmatter"), "{scan:?}");
}

#[test]
fn an_archive_with_an_unsafe_entry_is_refused_by_that_entry_s_name() {
    let root = tempfile::tempdir().unwrap();
    let (path, good) = (root.path().join("bad.zip"), skill("a", "d"));
    let zeros = vec![0; 33 << 20];
    let absolute = root.path().join("absolute.txt").display().to_string();
    for (name, bytes) in [
        ("a/../../escape.txt", &b"x"[..]),
        (&absolute, b"x"),
        ("a/link", b"-> ../../outside"),
        ("a/skill.MD", b"x"),
        ("a/zeros.bin", &zeros),
    ] {
        archive(&path, &[("a/SKILL.md", good.as_bytes()), (name, bytes)]);

        let error = SkillSource::open(&path).unwrap_err().to_string();

        assert!(error.contains("bad.zip is refused") && error.contains(name), "{error}");
        assert_eq!(std::fs::read_dir(root.path()).unwrap().count(), 1);
    }
}
