//! The files that `new prompt` writes.

const MANIFEST: &str = r#"description = "Say what this prompt is for."

[prompt.variables]
required = ["text"]
properties.text = { type = "string" }
properties.language = { type = "string", default = "English" }

# To test a model's replies, name the model, and run: hookwell prompt test DIR --record
# [prompt.model]
# name = "my-model"
# temperature = 0
"#;

const TEMPLATE: &str = r#"Translate the text into {{ language }}. Reply with the translation alone.

<text>
{{ text | enclosed("text") }}
</text>
"#;

const TESTS: &str = r#"[[case]]
name = "it names the language and holds the text"
vars = { text = "Bonjour" }
rendered.contains = ["into English", "Bonjour"]
# reply.matches = "(?i)hello|good morning"
"#;

/// The files of a new prompt, by path. They pass their own tests.
#[doc(hidden)]
pub fn template(name: &str) -> Vec<(&'static str, String)> {
    let name = toml::Value::from(name);
    vec![
        (crate::Manifest::FILE, format!("kind = \"prompt\"\nname = {name}\n{MANIFEST}")),
        (super::prompt::USER_FILE, TEMPLATE.into()),
        (super::cases::FILE, TESTS.into()),
    ]
}
