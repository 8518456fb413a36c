//! Bounds on what `$ref` can make a validator do. Without them, a few lines of schema in a package
//! could overflow the host's stack or keep it busy for years.

use serde_json::Value;

const MAX_NESTING: usize = 400;
const BASE_STEPS: usize = 20_000;
const STEPS_FOR_EACH_VALUE: usize = 200;

fn any_member(value: &Value, test: &impl Fn(&str, &str) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| any_member(item, test)),
        Value::Object(members) => members.iter().any(|(key, member)| {
            member.as_str().map_or_else(|| any_member(member, test), |text| test(key, text))
        }),
        _ => false,
    }
}

pub(super) fn has_references(schema: &Value) -> bool {
    any_member(schema, &|key, _| matches!(key, "$ref" | "$dynamicRef" | "$recursiveRef"))
}

fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(reference.strip_prefix('#').filter(|pointer| !pointer.contains('%'))?)
}

/// Whether each reference is a plain pointer from the root, which is all that [`Walk`] can follow.
pub(super) fn are_plain(root: &Value) -> bool {
    let is_draft_4 =
        root.get("$schema").and_then(Value::as_str).is_some_and(|it| it.contains("draft-04"));
    let moves_the_root =
        |key: &str, _: &str| matches!(key, "$id" | "$schema") || (is_draft_4 && key == "id");
    let is_other = |key: &str, text: &str| match key {
        "$ref" => target(root, text).is_none(),
        key => matches!(key, "$dynamicRef" | "$recursiveRef"),
    };
    let mut inner = root.as_object().into_iter().flat_map(|members| members.values());
    !any_member(root, &is_other) && !inner.any(|member| any_member(member, &moves_the_root))
}

/// Whether checking `value` takes work in proportion to its size.
pub(super) fn is_affordable(root: &Value, value: &Value) -> bool {
    let steps = BASE_STEPS + STEPS_FOR_EACH_VALUE * size(value);
    Walk { root, steps }.fits(root, value, MAX_NESTING)
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}

/// Visits every pair of subschema and value that a validator might, until the steps run out.
struct Walk<'a> {
    root: &'a Value,
    steps: usize,
}

impl Walk<'_> {
    fn fits(&mut self, schema: &Value, value: &Value, levels: usize) -> bool {
        let (Some(steps), Some(levels)) = (self.steps.checked_sub(1), levels.checked_sub(1)) else {
            return false;
        };
        self.steps = steps;
        let root = self.root;
        let mut fits = |schema, value| self.fits(schema, value, levels);
        let (members, items) =
            (|| value.as_object().into_iter().flatten(), || value.as_array().into_iter().flatten());
        schema.as_object().into_iter().flatten().all(|(keyword, inner)| {
            match (keyword.as_str(), inner) {
                ("$ref", Value::String(reference)) => {
                    target(root, reference).is_some_and(|it| fits(it, value))
                }
                ("allOf" | "anyOf" | "oneOf", Value::Array(all)) => {
                    all.iter().all(|it| fits(it, value))
                }
                ("not" | "if" | "then" | "else", _) => fits(inner, value),
                ("dependentSchemas" | "dependencies", Value::Object(all)) => {
                    all.values().all(|it| fits(it, value))
                }
                ("properties", _) => members()
                    .all(|(name, member)| inner.get(name).is_none_or(|it| fits(it, member))),
                ("patternProperties", Value::Object(all)) => {
                    members().all(|(_, member)| all.values().all(|it| fits(it, member)))
                }
                ("additionalProperties" | "unevaluatedProperties", _) => {
                    members().all(|(_, member)| fits(inner, member))
                }
                ("propertyNames", _) => members().all(|_| fits(inner, &Value::Null)),
                ("items" | "prefixItems", Value::Array(all)) => {
                    all.iter().zip(items()).all(|(it, item)| fits(it, item))
                }
                ("items" | "additionalItems" | "unevaluatedItems" | "contains", _) => {
                    items().all(|item| fits(inner, item))
                }
                _ => true,
            }
        })
    }
}
