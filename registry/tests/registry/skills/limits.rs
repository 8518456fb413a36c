//! Just under and just over the limits on skills and prompts.

use hookwell_registry::prompts::{Prompt, PromptError, PromptRegistry};
use hookwell_registry::skills::SkillDocument;
use serde_json::json;

use crate::boundary::holds_at;

fn prompt(template: &str, tests: &str) -> Result<Prompt, PromptError> {
    let manifest = "kind = 'prompt'\nname = 'draft'";
    let files = [("hookwell.toml", manifest), ("prompt.md", template), ("tests.toml", tests)];
    Prompt::from_texts(files.map(|(path, text)| (path.into(), text.into())).into())
}

/// A template that takes a little over `steps` steps, in rounds of a thousand.
fn of_steps(steps: usize) -> String {
    format!("{{% for _ in range({}) %}}{}{{% endfor %}}x", steps / 1_000, "{{ e }}".repeat(499))
}

#[test]
fn a_keys_aliases_may_expand_to_one_mib() {
    capped!(128 MiB, 20 s);
    // Each text counts with one byte more, and the list and the whole with one each.
    holds_at(1 << 20, "1 MiB", |bytes| {
        let (text, aliases) = ("x".repeat(1_023), vec!["*a"; 1_022].join(","));
        let rest = "y".repeat(bytes - 1_023 * 1_024 - 2 - "a ".len() - 1);
        let file = format!("---\ndescription: d\na: [&a {text},{aliases},{rest}]\n---\n");
        SkillDocument::parse(file.as_bytes(), "folder")
    });
}

#[test]
fn a_render_has_two_million_steps() {
    capped!(128 MiB, 30 s);
    let render = |steps| {
        PromptRegistry::default().preview(&prompt(&of_steps(steps), "")?, &json!({"e": ""}))
    };

    render(1_980_000).unwrap();
    assert!(render(2_020_000).unwrap_err().to_string().contains("2,000,000 steps"));
}

#[test]
fn a_suite_has_two_hundred_million_steps() {
    capped!(256 MiB, 400 s, soak only);
    let case = |n| format!("[[case]]\nname = '{n}'\nvars.e = ''\nrendered.equals = 'x'\n");
    let tests: String = (0..200).map(case).collect();
    let test =
        |steps| PromptRegistry::default().test(&prompt(&of_steps(steps), &tests).unwrap()).unwrap();

    assert_eq!(test(990_000).passed, 200);
    let over = test(1_010_000);
    assert!(over.passed == 0 && over.to_string().contains("200,000,000"), "{over}");
}

#[test]
fn a_pattern_may_compile_to_one_mib() {
    capped!(128 MiB, 20 s);
    let test = |letters: usize| {
        let tests = format!("[[case]]\nname = 'a'\nrendered.matches = 'x{{{letters}}}'");
        PromptRegistry::default().test(&prompt("x", &tests)?)
    };

    // The regex crate takes 32 bytes for each letter.
    test(32_000).unwrap();
    assert!(test(33_000).unwrap_err().to_string().contains("size limit"));
}
