//! One `SKILL.md`, as people write and save it.

use hookwell_registry::skills::{FormatError, SkillDocument};

fn parse(front: &str) -> Result<SkillDocument, FormatError> {
    SkillDocument::parse(format!("---\n{front}\n---\nBody.\n").as_bytes(), "folder")
}

#[track_caller]
fn described(cases: &[(&str, &str)]) {
    for (value, meant) in cases {
        let skill = parse(&format!("name: folder\ndescription:{value}\nallowed-tools: [Read]"));
        let skill = skill.unwrap_or_else(|error| panic!("{value:?}: {error}"));
        assert_eq!(skill.description, *meant, "{value:?}");
        assert_eq!(skill.allowed_tools, ["Read"], "the next key was lost after {value:?}");
    }
}

#[test]
fn every_yaml_string_style_keeps_its_meaning() {
    described(&[
        (" plain words", "plain words"),
        (" 'it''s quoted'", "it's quoted"),
        (r#" "caf\u00e9\n\"two\"""#, "café\n\"two\""),
        (" \"a # b\"  # comment", "a # b"),
        (" |\n  one\n  # two\n  name: three", "one\n# two\nname: three"),
        (" >-  # folded\n  one\n  two\n\n  three", "one two\nthree"),
        (" |2\n    deep\n  ---\n  end", "deep\n---\nend"),
        ("\n  \"on the\n  next line\"", "on the next line"),
        (" one\n\n  two", "one\ntwo"),
        (" !!str 12", "12"),
        (" 1.10", "1.10"),
        (" true", "true"),
    ]);
}

#[test]
fn invalid_yaml_with_a_plain_meaning_is_read_as_written() {
    let as_written = [
        "Use when: a, b: c",
        "ends with a colon:",
        "@mentions a person",
        "`make` wrapper",
        "*Always* run first",
        "**Bold** start",
        "% of stock left",
        "- a dash first",
        "> 5 items",
        "| a pipe first",
        "!important before release",
        "& more",
        "? a question",
        "[Beta]",
        "[a] [b]",
        "{name} goes here",
        "{{placeholder}}",
        "'Tis the season",
        "\"Quick\" mode",
        "\"this\" or \"that\"",
        "#1 tool for C# and #channels",
    ];
    for text in as_written {
        described(&[(&format!(" {text}"), text)]);
    }
}

#[test]
fn a_first_word_with_an_ampersand_is_text_unless_it_is_used_as_an_anchor() {
    let skill = parse("description: &more text\nnotes: much *more* text").unwrap();
    assert_eq!(skill.description, "&more text");
    assert!(skill.warnings[0].contains("YAML reads it otherwise"), "{:?}", skill.warnings);
    described(&[(" &more", "&more"), (" &more \"text\"", "text"), (" &more >\n  text", "text")]);
    for alias in ["title: *more", "titles: [a, *more]", "titles:\n  - *more # the same"] {
        let skill = parse(&format!("description: &more text\n{alias}")).unwrap();
        assert_eq!((&*skill.description, skill.warnings.len()), ("text", 0), "{alias}");
    }
}

#[test]
fn quotes_and_backslashes_inside_quotes_are_text() {
    described(&[
        (r#" "Says "hello" and "bye"""#, r#"Says "hello" and "bye""#),
        (" 'Reads the user's and the users' files'", "Reads the user's and the users' files"),
        (r#" "Looks in C:\new\dir""#, r"Looks in C:\new\dir"),
        (r#" "Matches \d+ in \"logs\"""#, r#"Matches \d+ in "logs""#),
        (r#" "Saves to C:\temp\""#, r"Saves to C:\temp\"),
        (r#" "Says "hi""  # reword"#, r#"Says "hi""#),
    ]);
}

#[test]
fn wrapped_lines_are_joined_whatever_their_indent() {
    described(&[
        (" one\ntwo\n\tthree", "one two three"),
        (" one: two\n  three: four", "one: two three: four"),
        ("\n  Use when: asked", "Use when: asked"),
        (
            " Fills forms.\nUse when: a form is attached",
            "Fills forms. Use when: a form is attached",
        ),
        (" see\nhttps://example.org/a", "see https://example.org/a"),
        (" \"one\nnote: two\"", "one note: two"),
        (" >\none\ntwo", "one two"),
        (" one\n# a comment\n  #two", "one #two"),
        ("tight", "tight"),
        (" \">\"\n  one\n  two", "one two"),
        (" \"one, and\"\n  two", "one, and two"),
    ]);
}

#[test]
fn a_nested_description_never_replaces_the_top_level_one() {
    for other in [
        "metadata:\n  description: inner: broken",
        "metadata: {\n\"description\": \"inner\"\n}",
        "args:\n- name: a\n  description: inner",
        "notes: |\n  description: inner",
    ] {
        for front in [
            format!("{other}\ndescription: outer: one"),
            format!("description: outer: one\n{other}"),
        ] {
            assert_eq!(parse(&front).unwrap().description, "outer: one", "{front}");
        }
        assert!(matches!(parse(other), Err(FormatError::NoDescription)), "{other}");
    }
}

#[test]
fn keys_are_found_however_they_are_laid_out() {
    for front in [
        "Name: tide\nDESCRIPTION: Reads it",
        "  name: tide\n  description: Reads it",
        "\"name\": tide\n'description' : Reads it",
        "name: tide\n  description: Reads it",
        "name：tide\ndescription：Reads it",
        "{\"name\": \"tide\",\n \"description\": \"Reads it\"}",
        "summary: &text Reads it\nname: tide\ndescription: *text",
        "name: tide\nname: tide\n\n# note\n\ndescription: Reads it\n",
    ] {
        let skill = parse(front).unwrap_or_else(|error| panic!("{front}: {error}"));
        assert_eq!((&*skill.name, &*skill.description), ("tide", "Reads it"), "{front}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "---\nname: tea\ndescription: |\n  泡茶\n  twice\n---\nBoil.\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{FEFF}{clean}").encode_utf16().flat_map(unit).collect()
    };
    let saved: [Vec<u8>; 7] = [
        format!("\u{FEFF}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\n \n{}", clean.replace("---", "--- \t")).into(),
        clean.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        let skill = SkillDocument::parse(&bytes, "tea").unwrap();
        assert_eq!((&*skill.description, skill.body.trim_end()), ("泡茶\ntwice", "Boil."));
        assert_eq!(skill.warnings, [""; 0]);
    }
}

#[test]
fn the_body_is_kept_byte_for_byte() {
    let body = "\r\n  indented\r\n---\nname: other\n---\n\n\n";
    let skill = SkillDocument::parse(format!("---\ndescription: d\n---\n{body}").as_bytes(), "a");
    assert_eq!(skill.unwrap().body, body);
}

#[test]
fn tools_are_split_on_commas_and_on_spaces_outside_parentheses() {
    for written in [
        "allowed-tools: Read Bash(git add *, git rm *)",
        "allowed-tools: Read,Bash(git add *, git rm *),",
        "allowed-tools: [Read, \"Bash(git add *, git rm *)\"]",
        "allowed-tools: [Read, Bash(git add *, git rm *)]",
        "allowed_tools:\n- Read\n- Bash(git add *, git rm *)",
        "allowedTools:\n\t- Read\n\t- Bash(git add *, git rm *)",
    ] {
        let tools = parse(&format!("description: d\n{written}")).unwrap().allowed_tools;
        assert_eq!(tools, ["Read", "Bash(git add *, git rm *)"], "{written}");
    }
}

#[test]
fn names_are_normalised_with_a_warning_that_quotes_them() {
    capped!(128 MiB, 20 s);
    for (written, name) in [
        ("My_Skill  v2", "my-skill-v2"),
        ("../../etc", "etc"),
        ("ＰＤＦ工具", "pdf工具"),
        ("!!!", "folder"),
    ] {
        let skill = parse(&format!("name: \"{written}\"\ndescription: d")).unwrap();
        assert_eq!(skill.name, name);
        assert!(skill.warnings[0].contains(written), "{:?}", skill.warnings);
    }
    assert_eq!(parse("name: 007\ndescription: d").unwrap().name, "007");
    for length in [64, 65] {
        let name = parse(&format!("name: {}\ndescription: d", "a".repeat(length))).unwrap().name;
        assert_eq!(name.len(), 64);
    }
}

#[test]
fn versions_are_read_as_written_and_completed() {
    for (written, version) in [
        ("version: 1.10", Some("1.10.0")),
        ("version: v2", Some("2.0.0")),
        ("metadata:\n  version: \"1.0-beta.1\"", Some("1.0.0-beta.1")),
        ("metadata: '{\"version\": \"3.1.4\"}'", Some("3.1.4")),
        ("version: 9d2f1ae", None),
        ("version: 2025-03-04", None),
    ] {
        let skill = parse(&format!("description: d\n{written}")).unwrap();
        assert_eq!(skill.semver().map(|it| it.to_string()).as_deref(), version, "{written}");
    }
}

#[test]
fn only_what_has_no_clear_meaning_is_refused_and_the_cause_is_named() {
    for (text, cause) in [
        ("", "no frontmatter"),
        ("# Title\n---\ndescription: d\n---\n", "no frontmatter"),
        ("---\ndescription: d\n  ---\n", "frontmatter has no end"),
        (
            "---\ndescription: d\n\n# Steps\n\nDo it.\n\n---\nMore.\n",
            "line 6 is in the frontmatter",
        ),
        ("---\n---\n", "no description"),
        ("---\ndescription: \"  \"\n---\n", "no description"),
        ("---\ndescription: ~\n---\n", "no description"),
        ("---\ndescription: # later\n---\n", "no description"),
        (
            "---\nname: a\ndescription: d\nname: b\n---\n",
            "`name` is given two values, on lines 2 and 4",
        ),
    ] {
        let error = SkillDocument::parse(text.as_bytes(), "a").unwrap_err().to_string();
        assert!(error.contains(cause), "{text:?}: {error}");
    }
    let latin1 = SkillDocument::parse(b"---\ndescription: caf\xE9\n---\n", "a").unwrap_err();
    assert!(latin1.to_string().contains("line 2 is not UTF-8"));
}

#[test]
fn a_description_over_1024_characters_is_kept_whole_with_a_warning() {
    capped!(128 MiB, 20 s);
    let of = |length| parse(&format!("description: {}", "茶".repeat(length))).unwrap();
    assert!(of(1024).warnings.is_empty());
    assert!(of(1025).warnings[0].contains("1024"));
    assert_eq!(of(1025).description.chars().count(), 1025);
}

#[test]
fn an_alias_bomb_is_refused_and_modest_aliases_are_not() {
    let levels = |count: usize| {
        let level =
            |n: usize| format!("k{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(", "));
        parse(&format!("k0: &a0 lol\n{}description: d", (1..=count).map(level).collect::<String>()))
    };
    assert!(levels(5).is_ok());
    assert!(matches!(levels(6), Err(FormatError::AliasBomb)));
    assert!(matches!(levels(40), Err(FormatError::AliasBomb)));
}

#[test]
fn each_limit_takes_what_is_just_under_it_and_refuses_what_is_just_over() {
    capped!(128 MiB, 20 s);
    let nested = |depth: usize| {
        parse(&format!("description: d\nk: {}{}", "[".repeat(depth), "]".repeat(depth)))
    };
    assert!(nested(31).is_ok());
    assert!(matches!(nested(32), Err(FormatError::TooDeep)));

    let keys = |count: usize| {
        parse(&(1..count).fold("description: d".to_owned(), |all, n| format!("{all}\nk{n}: v")))
    };
    assert!(keys(256).is_ok());
    assert!(matches!(keys(257), Err(FormatError::TooManyKeys)));

    let front = |bytes: usize| parse(&format!("description: d\nk: {}", "v".repeat(bytes - 19)));
    assert!(front(64 << 10).is_ok());
    assert!(matches!(front((64 << 10) + 1), Err(FormatError::FrontmatterTooLarge)));

    let mut file = b"---\ndescription: d\n---\n".to_vec();
    file.resize(4 << 20, b'x');
    assert!(SkillDocument::parse(&file, "a").is_ok());
    file.push(b'x');
    assert!(matches!(SkillDocument::parse(&file, "a"), Err(FormatError::TooLarge)));
}

#[test]
fn any_frontmatter_gives_a_valid_skill_or_an_error() {
    let pieces = [
        "description:",
        "name:",
        "allowed-tools:",
        "metadata:",
        "\n",
        "\n",
        "\n  ",
        " ",
        " ",
        "\t",
        "\r",
        "\"",
        "'",
        "\\",
        ":",
        "：",
        "#",
        "[",
        "]",
        "{",
        "}",
        "&a",
        "*a",
        "|",
        ">",
        "-",
        "?",
        "!",
        "...",
        "%",
        "é",
        "茶",
        "İ",
        "\0",
        "word",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut loaded = 0;
    for _ in 0..5_000 {
        let noise: String =
            (0..random.usize(..20)).map(|_| random.choice(pieces).unwrap()).collect();
        if let Ok(skill) = parse(&format!("description: {noise}")) {
            assert!(!skill.description.is_empty(), "{noise:?}");
            hookwell_registry::PackageName::new("local", &skill.name).unwrap();
            loaded += 1;
        }
    }
    assert!(loaded > 2_500, "only {loaded} loaded");
}
