//! Key-value state in namespaces, folded from records. The store does not interpret it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What one record changes. A `null` removes its key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Changes(BTreeMap<String, BTreeMap<String, Value>>);

impl Changes {
    /// Sets a key; `Value::Null` removes it.
    pub fn set(&mut self, namespace: impl Into<String>, key: impl Into<String>, value: Value) {
        self.0.entry(namespace.into()).or_default().insert(key.into(), value);
    }

    /// The change to a key, if there is one.
    pub fn get(&self, namespace: &str, key: &str) -> Option<&Value> {
        self.0.get(namespace)?.get(key)
    }

    /// The changes to one namespace.
    pub fn namespace(&self, namespace: &str) -> Option<&BTreeMap<String, Value>> {
        self.0.get(namespace)
    }

    /// Adds changes that come after these.
    pub fn merge(&mut self, later: Self) {
        for (namespace, keys) in later.0 {
            self.0.entry(namespace).or_default().extend(keys);
        }
    }

    /// Each namespace, key and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, &Value)> {
        self.0.iter().flat_map(|(namespace, keys)| {
            keys.iter().map(move |(key, value)| (namespace.as_str(), key.as_str(), value))
        })
    }

    /// Whether nothing changes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The fold of many [`Changes`]. A clone shares the values.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct State(BTreeMap<String, Arc<BTreeMap<String, Value>>>);

impl State {
    /// One value.
    pub fn get(&self, namespace: &str, key: &str) -> Option<&Value> {
        self.0.get(namespace)?.get(key)
    }

    /// A snapshot of one namespace. Drop it before the next commit, or that commit copies it.
    pub fn namespace(&self, namespace: &str) -> Option<Arc<BTreeMap<String, Value>>> {
        self.0.get(namespace).cloned()
    }

    /// Each namespace, key and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, &Value)> {
        self.0.iter().flat_map(|(namespace, keys)| {
            keys.iter().map(move |(key, value)| (namespace.as_str(), key.as_str(), value))
        })
    }

    /// Whether it holds nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes in one record's changes.
    pub fn apply(&mut self, changes: &Changes) {
        for (namespace, changed) in &changes.0 {
            let keys = Arc::make_mut(self.0.entry(namespace.clone()).or_default());
            for (key, value) in changed {
                match value {
                    Value::Null => keys.remove(key),
                    value => keys.insert(key.clone(), value.clone()),
                };
            }
            if keys.is_empty() {
                self.0.remove(namespace);
            }
        }
    }
}
