//! An embedder's own Rust hooks, in the same chain as the guests.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hookwell_registry::{Capability, HookSpec, OnFailure, Role, TrustLevel};
use serde::Serialize;
use serde_json::Value;

use crate::plan::{Body, Extension};
use crate::sandbox::Stop;
use crate::{Event, FailureKind, Limits, json_text};

/// What a [`NativeHook`] asks for. The host checks and logs it as it would a guest's action.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each case has one field, named for what it is")]
pub enum Action {
    /// Stops it.
    Deny { reason: String },
    /// Leaves it to a person.
    Ask { reason: String },
    /// Replaces the event's whole data.
    Modify { data: Value },
    /// Adds to the model's context.
    Inject { text: String },
    /// Tells a person.
    Notify { text: String },
}

type Function = dyn Fn(&Event) -> Vec<Action> + Send + Sync;

/// A closure that runs among the extensions, named `native/NAME` in outcomes and logs.
///
/// It is the embedder's own code, so it is fully trusted and has no deadline. A panic in it is a
/// failure of kind `panic`. A gate runs under the session's lock, and must not dispatch.
#[derive(Clone)]
pub struct NativeHook {
    name: String,
    hook: HookSpec,
    priority: i64,
    function: Arc<Function>,
}

impl NativeHook {
    /// `events` are types, or prefixes such as `custom.*`.
    pub fn new(
        name: &str,
        role: Role,
        events: &[&str],
        function: impl Fn(&Event) -> Vec<Action> + Send + Sync + 'static,
    ) -> Self {
        let mut hook = HookSpec::default();
        (hook.events, hook.role) = (events.iter().map(|&event| event.to_owned()).collect(), role);
        Self { name: format!("native/{name}"), hook, priority: 0, function: Arc::new(function) }
    }

    /// What a panic in it means. The default is `continue`.
    #[must_use]
    pub fn on_failure(mut self, on_failure: OnFailure) -> Self {
        self.hook.on_failure = on_failure;
        self
    }

    /// Higher runs first, on the same scale as the admin's priorities. The default is 0.
    #[must_use]
    pub fn priority(self, priority: i32) -> Self {
        Self { priority: priority.into(), ..self }
    }

    pub(crate) fn into_extension(self) -> Extension {
        Extension {
            id: self.name.clone(),
            name: self.name.clone(),
            digest: self.name.clone(),
            state_namespace: self.name.clone(),
            trust: TrustLevel::Trusted,
            grant: vec![Capability::Inject, Capability::Modify],
            priority: self.priority,
            hooks: vec![self.hook.clone()],
            tools: Vec::new(),
            limits: Limits::DEFAULT,
            settings: json_text::raw(&()),
            is_revoked: false,
            body: Body::Native(self),
        }
    }

    /// Its actions, as a guest would return them.
    pub(crate) fn call(&self, event: &Event) -> Result<String, Stop> {
        let actions =
            catch_unwind(AssertUnwindSafe(|| (self.function)(event))).map_err(|panic| {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or_else(|| panic.downcast_ref().copied());
                Stop::new(
                    FailureKind::Panic,
                    format!("it panicked: {}", message.unwrap_or("no message")),
                )
            })?;
        Ok(json_text::raw(&actions).get().to_owned())
    }
}
