//! Pi files as they are found: saved oddly, broken, torn and extreme.

use hookwell_session::context::Context;
use hookwell_session::pi::{
    self, ImportOptions, ImportReport, MAX_ENTRY_BYTES, MAX_FILE_BYTES, PiError, PiFile,
};
use hookwell_session::{At, Session};

use super::Chat;

const HEADER: &str =
    r#"{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/w"}"#;

fn said(id: &str, parent: &str, text: &str) -> String {
    let parent = if parent.is_empty() { "null".into() } else { format!("\"{parent}\"") };
    format!(
        r#"{{"type":"message","id":"{id}","parentId":{parent},"timestamp":"2026-01-01T00:00:01.000Z","message":{{"role":"user","content":"{text}"}}}}"#
    )
}

fn file(entries: &[String]) -> String {
    format!("{HEADER}\n{}\n", entries.join("\n"))
}

fn import(
    chat: &Chat,
    bytes: impl AsRef<[u8]>,
    skip: bool,
) -> Result<(Session, ImportReport), PiError> {
    let mut options = ImportOptions::default();
    options.skip_bad_lines = skip;
    let id = format!("imported-{}", chat.sessions.list().unwrap().len()).parse().unwrap();
    let report = pi::import(&chat.sessions, &id, bytes.as_ref(), &options)?;
    Ok((chat.sessions.open(&id).unwrap(), report))
}

fn texts(session: &Session) -> Vec<String> {
    Context::of(session, At::Current)
        .unwrap()
        .messages
        .iter()
        .map(|message| message.text())
        .collect()
}

fn exported(session: &Session) -> String {
    let mut out = Vec::new();
    pi::export(session, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn a_bom_crlf_blank_lines_utf16_and_no_last_line_feed_make_no_difference() {
    let (chat, clean) = (Chat::new(), file(&[said("a", "", "één"), said("b", "a", "two")]));
    let utf16 = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        format!("\u{FEFF}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n{}", clean.replace('\n', "\n \n")),
        clean.trim_end().into(),
    ];

    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        let (session, report) = import(&chat, bytes, false).unwrap();
        assert_eq!((exported(&session), report.warnings), (clean.clone(), vec![]));
    }
}

#[test]
fn a_broken_line_is_named_and_nothing_is_imported_unless_it_is_to_be_skipped() {
    let chat = Chat::new();
    let broken: [&[u8]; 7] = [
        b"{\"type\":\"mess",
        b"[1]",
        b"{\"id\":\"b\"}",
        b"\xFF\xFF",
        HEADER.as_bytes(),
        br#"{"type":"message","id":"b","message":{}}"#,
        br#"{"type":"custom","id":"a"}"#,
    ];
    for line in broken {
        let bytes = [
            file(&[said("a", "", "one")]).as_bytes(),
            line,
            b"\n",
            said("c", "b", "three").as_bytes(),
        ]
        .concat();
        let count = chat.sessions.list().unwrap().len();

        let error = import(&chat, &bytes, false).err().unwrap();
        assert!(matches!(&error, PiError::BadLine(problem) if problem.line == 3), "{error}");
        assert_eq!(chat.sessions.list().unwrap().len(), count);

        let (session, report) = import(&chat, &bytes, true).unwrap();
        assert_eq!((report.skipped[0].line, report.warnings[0].line), (3, 4));
        assert_eq!(texts(&session), ["one", "three"]);
    }
}

#[test]
fn a_last_line_torn_at_any_byte_is_a_warning() {
    let whole = file(&[said("a", "", "one"), said("b", "a", r"两 \u00e9")]);
    let start = whole.trim_end().rfind('\n').unwrap() + 1;
    for end in start + 1..whole.len() - 1 {
        assert!(
            PiFile::parse(&whole.as_bytes()[..end], &ImportOptions::default()).is_ok(),
            "{end}"
        );
    }

    let chat = Chat::new();
    let (session, report) = import(&chat, &whole[..start + 30], false).unwrap();

    assert_eq!((texts(&session), report.warnings[0].line), (vec!["one".to_owned()], 3));
    let with_blank_lines = format!("{}\r\n\n", &whole[..start + 30]);
    assert!(PiFile::parse(with_blank_lines.as_bytes(), &ImportOptions::default()).is_ok());
}

#[test]
fn a_file_without_a_header_and_a_cycle_of_parents_are_refused() {
    let chat = Chat::new();
    for bytes in ["", "\n\n", "hello", &said("a", "", "one")] {
        assert!(matches!(import(&chat, bytes, true), Err(PiError::NoHeader(_))));
    }
    for entries in [&[said("a", "b", "one"), said("b", "a", "two")][..], &[said("a", "a", "me")]] {
        assert!(
            matches!(import(&chat, file(entries), false), Err(PiError::BadLine(problem)) if problem.line == 2)
        );
    }
}

#[test]
fn lone_surrogates_separators_nul_huge_numbers_and_deep_nesting_come_back_byte_for_byte() {
    let chat = Chat::new();
    let deep = format!("{}1e999{}", "[".repeat(20_000), "]".repeat(20_000));
    let call = format!(
        r#"{{"type":"toolCall","id":"c","name":"t","arguments":{{"n":123456789012345678901234567890.10,"d":{deep}}}}}"#
    );
    let source = file(&[
        said("a", "", "\\udead \u{2028} \\u0000"),
        format!(
            r#"{{"type":"message","id":"b","parentId":"a","message":{{"role":"assistant","content":[{call}]}}}}"#
        ),
        format!(r#"{{"type":"from_the_future","id":"c","parentId":"b","data":{deep}}}"#),
        said("d", "c", "@data"),
    ]);

    let (session, report) = import(&chat, &source, false).unwrap();

    assert_eq!((exported(&session), report.tool_calls), (source, 1));
    assert!(report.warnings[0].message.contains("from_the_future"));
    assert_eq!(texts(&session), ["\u{FFFD} \u{2028} \0", "", "@data"]);
    assert_eq!(Context::of(&session, At::Current).unwrap().anthropic().messages.len(), 3);
    assert!(chat.sessions.verify(session.id()).is_ok());
}

#[test]
fn every_leaf_is_a_branch_and_a_deleted_one_is_not_exported() {
    let chat = Chat::new();
    let source = file(&[
        said("a", "", "root"),
        said("b", "a", "left"),
        said("c", "a", "right"),
        said("d", "", "afresh"),
        said("e", "b", "back"),
    ]);

    let (session, report) = import(&chat, &source, false).unwrap();

    assert_eq!(
        (report.branches, texts(&session)),
        (3, ["root", "left", "back"].map(String::from).into())
    );
    assert_eq!(exported(&session), source);
    session.delete_branch(&"pi-4".parse().unwrap()).unwrap();
    assert!(!exported(&session).contains("right"));
}

#[test]
fn an_entry_and_a_file_are_taken_up_to_their_limits() {
    capped!(512 MiB, 60 s);
    let parse = |bytes: &[u8]| PiFile::parse(bytes, &ImportOptions::default());
    let room = MAX_ENTRY_BYTES - said("a", "", "").len();

    assert!(parse(file(&[said("a", "", &"x".repeat(room))]).as_bytes()).is_ok());
    assert!(matches!(
        parse(file(&[said("a", "", &"x".repeat(room + 1))]).as_bytes()),
        Err(PiError::BadLine(_))
    ));
    // Untouched zeros take no memory.
    let mut huge = vec![0; MAX_FILE_BYTES + 1];
    huge[..2].copy_from_slice(b"x\n");
    assert!(matches!(parse(&huge), Err(PiError::TooLarge)));
    assert!(matches!(parse(&huge[..MAX_FILE_BYTES]), Err(PiError::NoHeader(_))));
}
