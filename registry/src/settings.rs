//! An extension's settings against its schema.

use serde_json::{Map, Value};

use crate::{Error, Manifest, Result, Schema, Violation};

const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 32;

/// Whether the schema has a place for `key`. One that lists its properties and is silent about
/// others has none for them, or a misspelt setting would do nothing unnoticed.
fn is_known(schema: Option<&Schema>, key: &str) -> bool {
    schema.map(Schema::json).is_some_and(|json| {
        let is_open = json.get("additionalProperties").is_some_and(|it| *it != false)
            || json.get("patternProperties").is_some();
        is_open || json.get("properties").is_none_or(|listed| listed.get(key).is_some())
    })
}

fn named(manifest: &Manifest, checked: Result<()>) -> Result<()> {
    checked.map_err(|error| match error {
        Error::Mismatch { violations } => {
            Error::Settings { name: manifest.name.clone(), violations }
        }
        other => other,
    })
}

/// The settings that a version runs with, and whether those that were set fit its schema. Keys that
/// only other versions know are left out; if the rest do not fit, it gets its defaults.
pub(crate) fn resolve(manifest: &Manifest, set: &Map<String, Value>) -> (Value, Result<()>) {
    let Some(schema) = &manifest.settings else { return (Map::new().into(), Ok(())) };
    let mut known = set.clone();
    known.retain(|key, _| is_known(Some(schema), key));
    let settings = schema.with_defaults(known.into());
    match named(manifest, schema.check(&settings)) {
        Ok(()) => (settings, Ok(())),
        unfit => (schema.with_defaults(Map::new().into()), unfit),
    }
}

/// Checks settings as they are set, when others that are required may be still to come.
pub(crate) fn check_some(manifest: &Manifest, set: &Map<String, Value>) -> Result<()> {
    let value = Value::from(set.clone());
    if crate::schema::deeper_than(&value, MAX_DEPTH) || value.to_string().len() > MAX_BYTES {
        return Err(Error::too_large(
            format!("the settings of {}", manifest.name),
            "256 KiB and 32 levels",
        ));
    }
    let schema = manifest.settings.as_ref();
    let listed = schema.and_then(|schema| schema.json().get("properties")?.as_object());
    let problem = match listed {
        Some(listed) => format!(
            "is not one of its settings, which are {}",
            crate::error::list(listed.keys(), ", ")
        ),
        None => "it has no settings".into(),
    };
    let unknown = set.keys().filter(|key| !is_known(schema, key));
    let violations: Vec<_> =
        unknown.map(|key| Violation { field: key.clone(), problem: problem.clone() }).collect();
    match schema {
        _ if !violations.is_empty() => {
            Err(Error::Settings { name: manifest.name.clone(), violations })
        }
        None => Ok(()),
        Some(schema) => {
            let mut partial = schema.json().clone();
            partial.as_object_mut().map(|members| members.remove("required"));
            named(manifest, Schema::lazy(partial).check(&schema.with_defaults(value)))
        }
    }
}
