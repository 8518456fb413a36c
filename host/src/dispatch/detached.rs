//! Calls that run outside the session's lock, so that they delay no dispatch: observers and tools.

use std::sync::Arc;

use hookwell_session::{Annotation, Draft};

use super::{Books, Invocation, Scene, Ticket};
use crate::plan::Extension;
use crate::{Cancel, Event, Result, Session};

/// After this many, the last call's changes win.
const TRIES: usize = 16;

pub(crate) struct Detached<'a> {
    pub extension: &'a Arc<Extension>,
    pub role: &'static str,
    pub scene: Scene<'a>,
    pub input: &'a str,
    pub event: Option<&'a Event>,
    pub cancel: &'a Cancel,
}

impl Session {
    /// Runs the call, then lets `conclude` enter it in the books under the lock.
    ///
    /// If the package's state changed meanwhile, the call's own changes rest on old values. It is
    /// then run again, unless it has already reached outside.
    pub(crate) fn run_detached(
        &self,
        call: &Detached,
        mut conclude: impl FnMut(&mut Books, &mut Invocation) -> Option<(Draft, Annotation)>,
    ) -> Result<Invocation> {
        let Detached { extension, role, scene, input, event, cancel } = call;
        let state = |books: &Books| books.state.snapshot(&extension.state_namespace);
        let mut tries = 0;
        loop {
            tries += 1;
            let (ticket, before) = self.read_books(|books| {
                (Ticket::issue(self.host(), books, scene, extension, role), state(books))
            })?;
            let mut done = ticket.run(self.host(), input, *event, None, Some(cancel));
            let can_repeat = tries < TRIES
                && done.answer.is_ok()
                && done.uses.is_empty()
                && !done.changes.is_empty();
            let mut is_stale = false;
            self.write_books(|books| {
                is_stale = can_repeat && state(books) != before;
                if is_stale { None } else { conclude(books, &mut done) }
            })?;
            if !is_stale {
                return Ok(done);
            }
        }
    }
}
