//! One call to one extension: prepared from the session's state, and then run without its lock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hookwell_registry::{Role, ToolClass, TrustLevel, VerifiedPackage};
use hookwell_session::{Decision, Session as Log};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::ExtensionRuntime;
use crate::cancel::Cancel;
use crate::capabilities::{Capabilities, Effects, Recorded, Setup, Use};
use crate::event::Event;
use crate::failure::{CallError, FailureKind};
use crate::input::Input;
use crate::json_text;
use crate::outcome::{CallReport, Failure, Notice};
use crate::plan::{Body, Extension};
use crate::position::Position;
use crate::rules::Scene;
use crate::sandbox::{self, Cost, Entry, Loading};
use crate::transaction::Transaction;

/// How often a long call looks for its own revocation.
const REVOCATION_CHECK: Duration = Duration::from_millis(50);

/// What an extension is called for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CallRole {
    Hook(Role),
    Prepare,
    Lifecycle,
    Tool,
}

impl CallRole {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Hook(role) => role.as_str(),
            Self::Prepare => "prepare",
            Self::Lifecycle => "lifecycle",
            Self::Tool => "tool",
        }
    }

    fn entry(self) -> Entry {
        match self {
            Self::Hook(Role::Observe) => Entry::Observe,
            Self::Hook(_) => Entry::Gate,
            Self::Prepare => Entry::Prepare,
            Self::Lifecycle => Entry::Lifecycle,
            Self::Tool => Entry::Tool,
        }
    }
}

/// A guest's second argument.
#[derive(Serialize)]
struct Context<'a> {
    session: &'a str,
    seq: u64,
    time_ms: i64,
    extension: &'a str,
    role: &'a str,
    settings: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_class: Option<ToolClass>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hookwell_home: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment: Option<&'a Value>,
}

/// A call's part of a time that others need too.
#[derive(Clone, Copy)]
pub(crate) struct Share<'a> {
    /// The call ends here even if its own time is not up.
    pub latest: Instant,
    /// Called every few milliseconds while the call takes its time.
    pub on_wait: &'a dyn Fn(),
}

/// A call that is ready to run.
pub(crate) struct PreparedCall {
    runtime: ExtensionRuntime,
    extension: Arc<Extension>,
    role: CallRole,
    input: Arc<Input>,
    log: Option<Log>,
    context: String,
    capabilities: Capabilities,
    /// For rules.
    scene: Scene,
    /// An error fails the call before it starts.
    pub admitted: Result<(), CallError>,
}

/// A call that has run.
pub(crate) struct Invocation {
    pub extension: Arc<Extension>,
    pub role: CallRole,
    pub answer: Result<String, CallError>,
    /// For a plugin: one of its hooks failed, while others answered.
    pub setback: Option<CallError>,
    pub(super) cost: Cost,
    pub transcript: String,
    pub effects: Effects,
    pub warning: Option<Notice>,
}

impl ExtensionRuntime {
    /// Without a session, the call has empty state and can reach nothing.
    pub(crate) fn prepare_call(
        &self,
        extension: &Arc<Extension>,
        role: CallRole,
        input: &Arc<Input>,
        class: Option<ToolClass>,
        session: Option<(&Transaction, &Position)>,
    ) -> PreparedCall {
        let position = session.map(|(_, position)| position);
        let project = session.and_then(|(transaction, _)| transaction.project());
        // Only a trusted package is told about the machine.
        let machine =
            Some(&*self.0.surroundings).filter(|_| extension.trust == TrustLevel::Trusted);
        let context = Context {
            session: position.map_or("", |it| it.log.id().as_str()),
            seq: position.map_or(0, |it| it.seq),
            time_ms: position.map_or_else(jiff::Timestamp::now, |it| it.time).as_millisecond(),
            extension: &extension.id,
            role: role.as_str(),
            settings: &extension.settings,
            tool_class: class,
            cwd: position.and_then(|it| it.cwd).or(project.as_deref()),
            project: project.as_deref(),
            hookwell_home: machine.and_then(|it| it.hookwell_home.as_deref()),
            environment: machine.map(|it| &it.environment),
        };
        let setup = Setup {
            package: &extension.name,
            state_namespace: &extension.state_namespace,
            grant: if session.is_some() { &extension.grant } else { &[] },
            input,
            session,
            read_only: role == CallRole::Prepare,
            resources: &self.0.resources,
        };
        PreparedCall {
            runtime: self.clone(),
            extension: extension.clone(),
            role,
            input: input.clone(),
            log: position.map(|it| it.log.clone()),
            context: json_text::string(&context),
            capabilities: Capabilities::prepare(&setup),
            scene: match (&extension.body, session) {
                (Body::Rules(_), Some((transaction, _))) => {
                    Scene::of(transaction, &extension.state_namespace)
                }
                _ => Scene::default(),
            },
            admitted: Ok(()),
        }
    }
}

impl PreparedCall {
    /// Has the host answer from a recording.
    pub(crate) fn replay(&mut self, recorded: Recorded) {
        self.capabilities.ledger.replay = Some(recorded);
    }

    /// `event` is for a native hook.
    pub(crate) fn run(
        self,
        event: Option<&Event>,
        share: Option<Share>,
        cancel: Option<&Cancel>,
    ) -> Invocation {
        let Self {
            runtime,
            extension,
            role,
            input,
            log,
            context,
            mut capabilities,
            scene,
            admitted,
        } = self;
        let _span =
            tracing::debug_span!("call", extension = %extension.id, role = role.as_str()).entered();
        let mut done = Invocation {
            extension: extension.clone(),
            role,
            answer: Ok(String::new()),
            setback: None,
            cost: Cost::default(),
            transcript: String::new(),
            effects: Effects::default(),
            warning: None,
        };
        let (config, began) = (runtime.config(), Instant::now());
        let own_time = extension.limits.time(input.text.len());
        let (time, latest) = match share {
            Some(share) => (own_time.min(config.gate_timeout()), share.latest),
            None => (own_time, began + config.dispatch_timeout() + own_time),
        };
        let next_check = std::cell::Cell::new(began + REVOCATION_CHECK);
        let interrupt = || {
            if let Some(share) = share {
                (share.on_wait)();
            }
            if cancel.is_some_and(Cancel::is_cancelled) {
                return Some(CallError::new(FailureKind::Cancelled, "it was cancelled"));
            }
            if Instant::now() < next_check.get() {
                return None;
            }
            next_check.set(Instant::now() + REVOCATION_CHECK);
            extension.has_been_revoked().then(revoked)
        };
        let call = sandbox::Call {
            entry: role.entry(),
            input: &input.text,
            context: &context,
            package: &extension.name,
            tenant: log.as_ref().map(Log::tenant),
            time,
            latest,
            interrupt: &interrupt,
        };
        if let (Body::Rules(rules), Ok(()), false) =
            (&extension.body, &admitted, extension.is_revoked)
        {
            let (mut followed, deadline) = (Effects::default(), latest.min(began + time));
            let answer = scene.answer(
                (&extension.id, rules),
                (event, &input),
                deadline,
                &mut capabilities.ledger,
                &mut followed,
            );
            done.effects = capabilities.finish();
            (done.effects.changes, done.effects.used_state) =
                (followed.changes, followed.used_state);
            done.cost.time = began.elapsed();
            return Invocation { answer, ..done };
        }
        #[cfg(feature = "plugins")]
        if let (Body::Plugin(plugin), Ok(()), false) =
            (&extension.body, &admitted, extension.is_revoked)
        {
            return runtime.run_plugin(plugin, (&call, log.as_ref()), &capabilities, done);
        }
        let run_guest =
            |loading: &Arc<Loading>, package: &dyn Fn() -> crate::Result<VerifiedPackage>| {
                let guest = loading.get(&runtime.0.sandbox, package, extension.limits, &call);
                done.warning = loading.take_warning().map(|text| Notice::warning("hookwell", text));
                let guest = guest?;
                // The host's work must not use up the guest's time.
                if guest.reads_call && call.entry == Entry::Gate {
                    input.normalise();
                }
                let ended = guest.call(&call, capabilities);
                done.cost = ended.cost;
                done.transcript = ended.transcript;
                done.effects = ended.capabilities.map(Capabilities::finish).unwrap_or_default();
                ended.answer
            };
        let answer = admitted.and_then(|()| match &extension.body {
            Body::Rules(_) => Err(revoked()),
            #[cfg(feature = "plugins")]
            Body::Plugin(_) => Err(revoked()),
            _ if extension.is_revoked => Err(revoked()),
            Body::Stored(registry, digest, loading) => {
                run_guest(loading, &|| Ok(registry.load(digest)?))
            }
            Body::Given(package, loading) => run_guest(loading, &|| Ok(package.clone())),
            Body::Native(function) => {
                function.call(&input, event.zip(log.as_ref()), latest.min(began + time), &interrupt)
            }
        });
        if let Body::Native(_) = extension.body {
            done.cost.time = began.elapsed();
        }
        Invocation { answer, ..done }
    }
}

fn revoked() -> CallError {
    CallError::new(FailureKind::Unavailable, "it is revoked; roll it back or disable it")
}

impl Invocation {
    /// Reads the answer. If that fails, so has the call.
    pub(crate) fn read<T>(&mut self, read: impl FnOnce(&str) -> Result<T, CallError>) -> Option<T> {
        read(self.answer.as_ref().ok()?).map_err(|error| self.answer = Err(error)).ok()
    }

    /// Drops an action that its trust or grant does not allow, and says so in the log.
    pub(crate) fn refuse(&mut self, action: &str, target: &str) {
        let why = format!("it is {} and has no grant to {action}", self.extension.trust);
        self.effects.uses.push(Use::denied(action, target, &why));
    }

    pub(crate) fn failure(&self) -> Option<Failure> {
        let CallError { kind, message, .. } = self.answer.as_ref().err()?;
        Some(Failure {
            extension: self.extension.id.clone(),
            kind: *kind,
            message: message.clone(),
        })
    }

    pub(crate) fn report(&self, decision: Option<Decision>) -> CallReport {
        let error = self.answer.as_ref().err();
        CallReport {
            extension: self.extension.id.clone(),
            role: self.role.as_str(),
            decision,
            failure: error.map(|error| error.kind),
            fuel: self.cost.fuel,
            micros: self.cost.time.as_micros().try_into().unwrap_or(u64::MAX),
            memory_bytes: self.cost.memory as u64,
            limits: self.extension.limits,
            reason: None,
            message: error.map(|error| error.message.clone()),
            log: self.transcript.clone(),
            backtrace: error.map(|error| error.backtrace.clone()).unwrap_or_default(),
        }
    }
}
