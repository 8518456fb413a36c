//! One incoming message, from its arrival to its reply.

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::outbox::Outbox;

/// Shared by the requests of a message. The last to let go of it sends the reply.
pub(super) struct Exchange {
    outbox: Outbox,
    is_batch: bool,
    state: Mutex<State>,
    /// Keeps the connection from finishing.
    _busy: watch::Receiver<()>,
}

#[derive(Default)]
struct State {
    replies: Vec<(usize, String)>,
    afterwards: Vec<Box<dyn FnOnce() + Send>>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Exchange {
    pub fn new(
        outbox: Outbox,
        is_batch: bool,
        permit: OwnedSemaphorePermit,
        busy: watch::Receiver<()>,
    ) -> Self {
        let state = Mutex::new(State { permit: Some(permit), ..State::default() });
        Self { outbox, is_batch, state, _busy: busy }
    }

    pub fn reply(&self, position: usize, reply: String) {
        self.state.lock().replies.push((position, reply));
    }

    /// Runs `work` once the reply is ahead of anything that `work` might send.
    pub fn afterwards(&self, work: impl FnOnce() + Send + 'static) {
        self.state.lock().afterwards.push(Box::new(work));
    }

    /// Lets the connection read on, since this may be waiting for a message that is yet to come.
    pub fn make_room(&self) {
        self.state.lock().permit = None;
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let State { mut replies, afterwards, permit } = std::mem::take(self.state.get_mut());
        replies.sort_unstable_by_key(|(position, _)| *position);
        let mut replies: Vec<_> = replies.into_iter().map(|(_, reply)| reply).collect();
        if self.is_batch && !replies.is_empty() {
            self.outbox.reply(format!("[{}]", replies.join(",")), permit);
        } else if let Some(reply) = replies.pop() {
            self.outbox.reply(reply, permit);
        }
        afterwards.into_iter().for_each(|work| work());
    }
}
