//! A `SKILL.md` reads the same however it was saved, has a name that can be published, and differs
//! from YAML, or from the words written, only with a warning.

use hookwell::registry::skills::SkillDocument;
use hookwell::registry::{LOCAL, PackageName};
use saphyr_parser::{Event, Parser};

use crate::{Target, saved};

pub const TARGET: Target = Target {
    name: "frontmatter",
    most_bytes: 2048,
    start: || Box::new(check),
    borrowed: &[],
    words: "---␤ name:␣ description:␣ allowed-tools:␣ metadata:␤␣␣ version:␣ ： ␣#␣ # &a␣ *a <<:␣ \
        disable-model-invocation:␣ |␤␣ >-␤␣ |2 !!str␣ ?␣ ␤-␣ ␤␣␣ ␤␤ ...␤ Bash(a,␣b) Use␣when:␣ ~ İ ㎒",
};

fn check(bytes: &[u8]) -> bool {
    let skill = read(bytes);
    let meaning = |skill: &SkillDocument| {
        let mut skill = skill.clone();
        skill.body = skill.body.replace("\r\n", "\n");
        format!("{skill:?}")
    };
    for resaved in saved::otherwise(bytes) {
        assert_eq!(read(&resaved).as_ref().map(meaning), skill.as_ref().map(meaning));
    }
    let text = str::from_utf8(bytes).ok();
    text.into_iter().flat_map(|text| text.lines().next_back()).for_each(check_as_description);
    let Ok(skill) = skill else { return false };

    PackageName::new(LOCAL, &skill.name).unwrap();
    assert!(!skill.description.trim().is_empty());
    if let Some(text) = text {
        let head = text.strip_suffix(&skill.body).expect("the body is the end of the file");
        if let Some(strict) = yaml_description(head).filter(|_| skill.warnings.is_empty()) {
            assert_eq!(skill.description, strict.trim());
        }
    }
    true
}

fn read(bytes: &[u8]) -> Result<SkillDocument, String> {
    SkillDocument::parse(bytes, "tides").map_err(|error| error.to_string())
}

/// Any line survives in quotes, and without them if it has none of YAML's string syntax.
fn check_as_description(line: &str) {
    let line = line.trim();
    if line.is_empty() || line.contains(char::is_control) {
        return;
    }
    let described = |value: &str| read(format!("---\ndescription: {value}\n---\n").as_bytes());
    let quoted = format!("'{}'", line.replace('\'', "''"));
    assert_eq!(described(&quoted).unwrap().description, line);
    let is_prose = !line.contains(['"', '\'', '|', '>', '#']) && !line.starts_with("!!str");
    if let Some(skill) = described(line).ok().filter(|_| is_prose) {
        assert_eq!(skill.description, line);
    }
}

/// The top-level `description`, if the front matter is one valid YAML map and that is a scalar.
fn yaml_description(head: &str) -> Option<String> {
    let yaml = head.strip_prefix("---\n")?.strip_suffix("---\n")?;
    let (mut depth, mut top, mut maps) = (0, Vec::new(), 0);
    for event in Parser::new_from_str(yaml) {
        match event.ok()?.0 {
            Event::MappingStart(..) if depth == 0 => (depth, maps) = (1, maps + 1),
            Event::SequenceStart(..) if depth == 0 => return None,
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                top.extend((depth == 1).then_some(None));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            Event::Scalar(text, ..) if depth == 1 => top.push(Some(text.to_string())),
            Event::Alias(_) if depth == 1 => top.push(None),
            Event::StreamEnd => break,
            _ => {}
        }
    }
    let pair = top.as_chunks().0.iter().find(|[key, _]| key.as_deref() == Some("description"));
    pair.filter(|_| maps == 1).and_then(|[_, value]| value.clone())
}
