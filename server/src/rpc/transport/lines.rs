//! Splits input at line feeds, and at nothing else, in bounded memory.

use crate::rpc::message::{MAX_MESSAGE_BYTES, Message};

#[derive(Default)]
pub(super) struct Lines {
    partial: Vec<u8>,
    /// The current line was refused as soon as it passed the limit; its rest is dropped.
    is_skipping: bool,
}

impl Lines {
    /// Takes what a reader has, which is nothing at the end of input. Returns how much of it was
    /// used, and perhaps a message with its size.
    pub fn feed(&mut self, input: &[u8]) -> (usize, Option<(Message, usize)>) {
        let line_feed = memchr::memchr(b'\n', input);
        let (piece, _) = input.split_at(line_feed.unwrap_or(input.len()));
        let used = piece.len() + usize::from(line_feed.is_some());
        let is_whole = line_feed.is_some() || input.is_empty();
        if self.is_skipping {
            self.is_skipping = !is_whole;
            return (used, None);
        }
        // One more byte is allowed for a carriage return.
        if self.partial.len() + piece.len() > MAX_MESSAGE_BYTES + 1 {
            *self = Self { partial: Vec::new(), is_skipping: !is_whole };
            return (used, Some((Message::too_large(), 0)));
        }
        self.partial.extend_from_slice(piece);
        let line = is_whole.then(|| std::mem::take(&mut self.partial));
        let read =
            |line: Vec<u8>| (Message::parse(line.strip_suffix(b"\r").unwrap_or(&line)), line.len());
        (used, line.map(read))
    }
}
