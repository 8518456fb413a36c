//! What one session's producer and subscribers share.
//!
//! Events are not queued: the log is their queue, and a subscriber has a cursor in it. Frames are
//! queued, each with the log's head at the time, which is all it takes to merge the two in order.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

use hookwell_session::{Session as Log, Watch};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{ActiveAttempt, Frame, FrameKind, Timeline};
use crate::Session;

/// A subscriber with more than this waiting has lagged. Subscribers share the frames themselves.
const MAX_QUEUED_FRAMES: usize = 8192;
const MAX_QUEUED_BYTES: usize = 2 * Timeline::MAX_BYTES;

/// A session's place for its channel, which costs nothing until the session is streamed or followed.
#[derive(Default)]
pub(crate) struct Slot(OnceLock<(Arc<Channel>, Watch)>);

pub(super) type Channel = Mutex<State>;

#[derive(Default)]
pub(super) struct State {
    /// The last event known to be in the log.
    pub head: u64,
    pub revision: u64,
    pub attempts: u64,
    pub active: Option<ActiveAttempt>,
    /// The head from before the active attempt's event, while that is being logged.
    pub committing_after: Option<u64>,
    pub inboxes: HashMap<u64, Inbox>,
    pub last_inbox: u64,
    pub is_polled: bool,
}

#[derive(Default)]
pub(super) struct Inbox {
    pub wants_frames: bool,
    /// Each with the event that it follows.
    pub frames: VecDeque<(u64, Arc<Frame>)>,
    pub bytes: usize,
    pub has_lagged: bool,
    /// The log could not be read; the subscriber should try, to learn why.
    pub is_in_doubt: bool,
    pub wake: Arc<Notify>,
}

pub(super) fn of(session: &Session) -> &Arc<Channel> {
    let (channel, _) = session.0.live.0.get_or_init(|| watching(session.log()));
    channel
}

fn watching(log: &Log) -> (Arc<Channel>, Watch) {
    let channel = Arc::<Channel>::default();
    let told = channel.clone();
    let watch = log.watch(move |records| {
        records.last().inspect(|last| told.lock().announce(last.seq));
    });
    (channel, watch)
}

impl State {
    /// Notes that the log reaches `seq`.
    pub fn announce(&mut self, seq: u64) {
        if seq > self.head {
            self.head = seq;
            self.inboxes.values().for_each(|inbox| inbox.wake.notify_one());
        }
    }

    /// Never waits for a subscriber: one that has no room loses its queue, and is told.
    pub fn send(&mut self, attempt_id: &Arc<str>, kind: FrameKind) {
        self.revision += 1;
        let frame =
            Arc::new(Frame { attempt_id: attempt_id.clone(), revision: self.revision, kind });
        for inbox in self.inboxes.values_mut().filter(|it| it.wants_frames && !it.has_lagged) {
            inbox.bytes += bytes(&frame);
            inbox.frames.push_back((self.head, frame.clone()));
            if inbox.frames.len() > MAX_QUEUED_FRAMES || inbox.bytes > MAX_QUEUED_BYTES {
                inbox.has_lagged = true;
                inbox.frames = VecDeque::new();
            }
            inbox.wake.notify_one();
        }
    }
}

pub(super) fn bytes(frame: &Frame) -> usize {
    match &frame.kind {
        FrameKind::Chunk { chunk, .. } => chunk.bytes(),
        FrameKind::Start { .. } | FrameKind::End { .. } => 0,
    }
}
