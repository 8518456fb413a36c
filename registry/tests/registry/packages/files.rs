//! Folders and archives that must not be taken as they are.

use std::fs;
use std::io::{Cursor, Write};

use hookwell_registry::{Files, Result};
use zip::write::SimpleFileOptions;

use super::support::refused;

/// Entries whose contents begin `-> ` are links.
pub fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        match bytes.strip_prefix(b"-> ") {
            Some(target) => zip
                .add_symlink(name, str::from_utf8(target).unwrap(), SimpleFileOptions::default())
                .unwrap(),
            None => {
                zip.start_file(name, SimpleFileOptions::default().compression_level(Some(1)))
                    .unwrap();
                zip.write_all(bytes).unwrap();
            }
        }
    }
    zip.finish().unwrap().into_inner()
}

fn unzip(entries: &[(&str, &[u8])]) -> Result<Files> {
    Files::from_archive(Cursor::new(zip(entries)))
}

fn paths(files: &Files) -> Vec<&str> {
    files.iter().map(|(path, _)| path).collect()
}

#[test]
fn an_archive_with_an_unsafe_path_is_refused_by_name() {
    for path in
        ["../x", "a/../../x", ".git/../../x", "/etc/x", "C:/x", "a//b", "a/.../b", "a\u{1b}[2J"]
    {
        let message = refused(unzip(&[("good", b""), (path, b"")]), "unsafe_path");
        assert!(message.contains(&format!("{path:?}")), "{message}");
    }
    refused(unzip(&[("..\\x", b"")]), "unsafe_path");
}

#[test]
fn names_that_one_file_system_would_merge_are_refused() {
    for (one, other) in
        [("a.md", "A.md"), ("Docs/a", "docs/b"), ("a", "a/b"), ("caf\u{e9}", "cafe\u{301}")]
    {
        refused(unzip(&[(one, b""), (other, b"")]), "unsafe_path");
    }
}

#[test]
fn a_link_in_an_archive_is_a_copy_if_it_stays_inside_and_is_refused_if_not() {
    let files = unzip(&[("d/a", b"text"), ("d/b", b"-> a"), ("e", b"-> ./d"), ("__MACOSX/x", b"")])
        .unwrap();
    assert_eq!(
        (paths(&files), files.get("e/b")),
        (vec!["d/a", "d/b", "e/a", "e/b"], Some(&b"text"[..]))
    );

    for target in ["-> ../../x", "-> /etc/passwd", "-> absent", "-> ."] {
        assert!(
            refused(unzip(&[("d/a", b""), ("d/link", target.as_bytes())]), "unsafe_path")
                .contains("d/link")
        );
    }
}

/// Makes the first entry claim another size.
fn claiming(mut archive: Vec<u8>, size: u32) -> Cursor<Vec<u8>> {
    for (magic, offset) in [(b"PK\x03\x04", 22), (b"PK\x01\x02", 24)] {
        let at = archive.windows(4).position(|it| it == magic).unwrap() + offset;
        archive[at..at + 4].copy_from_slice(&size.to_le_bytes());
    }
    Cursor::new(archive)
}

#[test]
fn a_bomb_is_refused_before_it_is_expanded_and_cannot_hide_its_size() {
    let archive = zip(&[("zeros", &[0; 1 << 16])]);

    let message = refused(Files::from_archive(claiming(archive.clone(), 40 << 20)), "too_large");

    assert!(message.contains("bomb") && message.contains("zeros"), "{message}");
    assert!(refused(Files::from_archive(claiming(archive, 10)), "bad_archive").contains("zeros"));
    refused(Files::from_archive(Cursor::new(b"not a zip")), "bad_archive");
}

#[test]
fn each_limit_on_files_holds_just_under_and_just_over() {
    capped!(512 MiB, 60 s);
    let mut many = Files::default();
    (0..Files::MAX_FILES).for_each(|n| many.insert(&n.to_string(), Vec::new(), false).unwrap());
    refused(many.insert("one-more", Vec::new(), false), "too_large");

    let mut large = Files::default();
    refused(large.insert("a", vec![0; (64 << 20) + 1], false), "too_large");
    ["a", "b"].iter().for_each(|name| large.insert(name, vec![0; 64 << 20], false).unwrap());
    refused(large.insert("c", vec![0], false), "too_large");

    let insert = |path: String| Files::default().insert(&path, Vec::new(), false).is_ok();
    let long = |len: usize| {
        format!("{}{}", format!("{}/", "d".repeat(199)).repeat(4), "f".repeat(len - 800))
    };
    assert_eq!(["f".repeat(255), "d/".repeat(31) + "f", long(1024)].map(insert), [true; 3]);
    assert_eq!(["f".repeat(256), "d/".repeat(32) + "f", long(1025)].map(insert), [false; 3]);
}

#[cfg(unix)]
#[test]
fn a_folder_keeps_run_bits_copies_inner_links_and_refuses_other_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("package");
    fs::create_dir_all(folder.join(".git")).unwrap();
    for path in ["package/run.sh", "package/.git/config", "secret"] {
        fs::write(scratch.path().join(path), "text").unwrap();
    }
    fs::set_permissions(folder.join("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    symlink("run.sh", folder.join("alias")).unwrap();

    let files = Files::from_folder(&folder).unwrap();
    assert_eq!(paths(&files), ["alias", "run.sh"]);
    files.write_to(&scratch.path().join("copy")).unwrap();
    assert!(files.iter().all(|(_, file)| file.executable));
    assert_eq!(Files::from_folder(&scratch.path().join("copy")).unwrap(), files);

    for target in ["../secret", "..", ".", "absent", ".git/config"] {
        symlink(target, folder.join("link")).unwrap();
        assert!(
            refused(Files::from_folder(&folder), "unsafe_path").contains("\"link\""),
            "{target}"
        );
        fs::remove_file(folder.join("link")).unwrap();
    }
}
