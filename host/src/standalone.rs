//! Gates called with no session: nothing is logged, and no capability is in reach.

use std::sync::Arc;

use hookwell_registry::{Activation, Role};
use hookwell_session::Decision;

use crate::dispatch::actions::Action;
use crate::dispatch::{Ticket, gates};
use crate::plan::{Extension, Plan};
use crate::{Call, Event, Host, Result};

/// One extension's deciding gate, from [`Host::gate`]. For a runtime that keeps its own log.
pub struct Gate {
    host: Host,
    extension: Arc<Extension>,
    plan: Arc<Plan>,
}

impl Host {
    /// The gate of an enabled extension, or of a candidate from the registry.
    pub fn gate(&self, activation: &Activation) -> Result<Gate> {
        let plan = self.plan()?;
        let extension =
            Arc::new(Extension::stored(activation, self.config().ceiling(), Some(&plan)));
        Ok(Gate { host: self.clone(), extension, plan })
    }
}

impl Gate {
    /// Calls it on a fresh instance, under its limits, whether or not it subscribes to the event.
    /// The report has its decision or else its failure; `on_failure` is the caller's to apply.
    pub fn call(&self, event: &Event) -> Call {
        let ticket = Ticket::sessionless(
            &self.host,
            &self.extension,
            "decide",
            self.host.class_of(&self.plan, event),
        );
        let mut call = ticket.run(&self.host, &event.for_guest(None), None, None, None);
        let objection = |asked: crate::dispatch::actions::Asked| match asked.action {
            Action::Object(decision, _) => decision,
            _ => Decision::Allow,
        };
        let asked = call.read(|answer| gates::read(answer, event, Role::Decide));
        call.report(
            asked.map(|asked| asked.into_iter().map(objection).max().unwrap_or(Decision::Allow)),
        )
    }
}
