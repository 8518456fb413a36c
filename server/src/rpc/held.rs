//! The sessions that a connection has written to, and its attempts. Keeping a session open spares
//! reading its checkpoint for every event; whoever keeps it open also seals it.

use std::collections::HashMap;
use std::time::Instant;

use hookwell::live::Attempt;
use hookwell::{Fault, FaultKind, Session};
use parking_lot::Mutex;

use super::Server;
use super::metrics::Counted;

/// Sealing waits on a disk or a database, so many sessions are sealed side by side.
const CLOSERS: usize = 8;

pub(super) struct Held {
    server: Server,
    sessions: Mutex<HashMap<String, Open>>,
}

struct Open {
    session: Session,
    attempt: Option<Attempt>,
    used: Instant,
    _counted: Counted,
}

impl Held {
    pub fn new(server: &Server) -> Self {
        Self { server: server.clone(), sessions: Mutex::default() }
    }

    pub fn keep(&self, id: &str, session: &Session) {
        let (session, used) = (session.clone(), Instant::now());
        let mut sessions = self.sessions.lock();
        if let Some(open) = sessions.get_mut(id) {
            (open.session, open.used) = (session, used);
            return;
        }
        let is_full = sessions.len() >= self.server.session_limit();
        let stalest = is_full.then(|| {
            let (id, _) = sessions.iter().min_by_key(|(_, it)| (it.attempt.is_some(), it.used))?;
            let id = id.clone();
            sessions.remove(&id)
        });
        let _counted = self.server.metrics().sessions.count();
        sessions.insert(id.to_owned(), Open { session, attempt: None, used, _counted });
        drop(sessions);
        stalest.flatten().into_iter().for_each(Open::close);
    }

    pub fn get(&self, id: &str) -> Option<Session> {
        let mut sessions = self.sessions.lock();
        let open = sessions.get_mut(id)?;
        open.used = Instant::now();
        Some(open.session.clone())
    }

    pub fn has(&self, id: &str) -> bool {
        self.sessions.lock().contains_key(id)
    }

    /// Runs `work`, which must be quick, on the session's place for an attempt.
    pub fn with_attempt<T>(&self, id: &str, work: impl FnOnce(&mut Option<Attempt>) -> T) -> T {
        match self.sessions.lock().get_mut(id) {
            Some(open) => work(&mut open.attempt),
            None => work(&mut None),
        }
    }

    /// Lets go of a session and abandons its attempt, without sealing it.
    pub fn forget(&self, id: &str) {
        let open = self.sessions.lock().remove(id);
        drop(open);
    }

    pub fn close_all(&self) {
        let mut all: Vec<_> = self.sessions.lock().drain().map(|(_, open)| open).collect();
        // Subscribers should not wait for the seals to hear of it.
        all.iter_mut().for_each(|open| open.attempt = None);
        if self.server.is_stopping() {
            // Closing waits for observers first, and a stop may not have the time. Closing also
            // reports whatever fails here.
            side_by_side(all.iter().collect(), |open| drop(open.session.log().seal()));
        }
        side_by_side(all, Open::close);
    }
}

fn side_by_side<T: Send>(items: Vec<T>, work: impl Fn(T) + Sync) {
    let threads = items.len().min(CLOSERS);
    let left = Mutex::new(items);
    let work = || std::iter::from_fn(|| left.lock().pop()).for_each(&work);
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // With fewer threads it only takes longer.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

impl Open {
    fn close(self) {
        drop(self.attempt);
        match self.session.close() {
            // An erased session has nothing left to seal.
            Err(error) if error.kind() != FaultKind::NotFound => {
                tracing::warn!(session = %self.session.id(), %error, "could not seal");
            }
            _ => {}
        }
    }
}
