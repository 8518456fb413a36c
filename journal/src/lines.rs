//! Splitting stored bytes into lines, in either direction, in memory bounded by the longest line.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::storage::Log;
use crate::{JournalError, MAX_LINE_BYTES, chain};

const FIRST_READ: usize = 8 << 10;
const USUAL_READ: usize = 256 << 10;

/// A range of a log's bytes.
pub(crate) struct Window {
    pub log: Arc<dyn Log>,
    pub range: Range<u64>,
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.range.end.saturating_sub(self.range.start);
        let wanted = usize::try_from(left).map_or(buffer.len(), |left| left.min(buffer.len()));
        if wanted == 0 {
            return Ok(0);
        }
        let read = self.log.read(self.range.start, &mut buffer[..wanted]);
        let read = read.map_err(io::Error::other)?;
        self.range.start += read as u64;
        Ok(read)
    }
}

pub(crate) enum Piece<'a> {
    Line(&'a [u8]),
    /// The bytes end without a line feed.
    Unfinished,
    TooLong,
    End,
}

pub(crate) struct Forward<R> {
    source: R,
    buffer: Vec<u8>,
    unread: Range<usize>,
}

impl<R: Read> Forward<R> {
    pub fn new(source: R) -> Self {
        Self { source, buffer: Vec::new(), unread: 0..0 }
    }

    pub fn next(&mut self) -> Result<Piece<'_>> {
        let mut searched = 0;
        loop {
            let Range { start, end } = self.unread;
            if let Some(at) = memchr::memchr(b'\n', &self.buffer[start + searched..end]) {
                let stop = start + searched + at;
                self.unread.start = stop + 1;
                return Ok(Piece::Line(&self.buffer[start..stop]));
            }
            searched = end - start;
            if searched > MAX_LINE_BYTES {
                return Ok(Piece::TooLong);
            }
            if self.fill()? == 0 {
                return Ok(if searched == 0 { Piece::End } else { Piece::Unfinished });
            }
        }
    }

    fn fill(&mut self) -> Result<usize> {
        let was_full = self.unread.end == self.buffer.len();
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        let size = self.buffer.len();
        if self.unread.end == size || (was_full && size < USUAL_READ) {
            let more = size.clamp(FIRST_READ, 4 << 20);
            self.buffer.resize((size + more).min(MAX_LINE_BYTES + 1), 0);
        }
        loop {
            match self.source.read(&mut self.buffer[self.unread.end..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => {
                    let read = read.map_err(JournalError::stream)?;
                    self.unread.end += read;
                    return Ok(read);
                }
            }
        }
    }
}

/// The lines before an offset, last first.
pub(crate) struct Backward {
    log: Arc<dyn Log>,
    /// Where `buffer` starts in the log.
    offset: u64,
    buffer: Vec<u8>,
    step: usize,
}

impl Backward {
    pub fn new(log: Arc<dyn Log>, end: u64) -> Self {
        Self { log, offset: end, buffer: Vec::new(), step: FIRST_READ }
    }

    /// `None` at the start of the log, and where the bytes are not whole lines.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            if let Some((&last, before)) = self.buffer.split_last() {
                if last != b'\n' {
                    return Ok(None);
                }
                let start = memchr::memrchr(b'\n', before).map(|at| at + 1);
                if let Some(start) = start.or((self.offset == 0).then_some(0)) {
                    let line = before[start..].to_vec();
                    self.buffer.truncate(start);
                    return Ok(Some(line));
                }
            }
            if self.offset == 0 || self.buffer.len() > MAX_LINE_BYTES + 1 {
                return Ok(None);
            }
            let from = self.offset.saturating_sub(self.step.max(self.buffer.len()) as u64);
            let wanted = (self.offset - from) as usize;
            let mut longer = vec![0; wanted + self.buffer.len()];
            if read_fully(&*self.log, from, &mut longer[..wanted])? < wanted {
                return Ok(None);
            }
            longer[wanted..].copy_from_slice(&self.buffer);
            (self.buffer, self.offset) = (longer, from);
            self.step = (self.step * 2).min(USUAL_READ / 4);
        }
    }
}

/// Fills `buffer` unless the log ends first.
pub(crate) fn read_fully(log: &dyn Log, offset: u64, buffer: &mut [u8]) -> Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match log.read(offset + filled as u64, &mut buffer[filled..])? {
            0 => break,
            read => filled += read,
        }
    }
    Ok(filled)
}

/// Where line `seq` starts, by bisecting the bytes before `end`. `None` if they are not a log's.
pub(crate) fn locate(log: &dyn Log, seq: u64, end: u64) -> Result<Option<u64>> {
    if seq == 0 {
        return Ok(Some(0));
    }
    // The line feed before the wanted line lies in `low..high`.
    let (mut low, mut high) = (0, end.saturating_sub(1));
    while low < high {
        let middle = low + (high - low) / 2;
        let Some(feed) = first_feed(log, middle..high)? else {
            high = middle;
            continue;
        };
        let mut start = [0; 28];
        read_fully(log, feed + 1, &mut start)?;
        match chain::seq_of(&start) {
            Some(found) if found == seq => return Ok(Some(feed + 1)),
            Some(found) if found < seq => low = feed + 1,
            Some(_) => high = middle,
            None => break,
        }
    }
    Ok(None)
}

fn first_feed(log: &dyn Log, mut range: Range<u64>) -> Result<Option<u64>> {
    let mut buffer = Vec::new();
    while !range.is_empty() {
        let size = (buffer.len() * 4).clamp(2 << 10, USUAL_READ) as u64;
        buffer.resize(size.min(range.end - range.start) as usize, 0);
        let read = log.read(range.start, &mut buffer)?;
        if let Some(at) = memchr::memchr(b'\n', &buffer[..read]) {
            return Ok(Some(range.start + at as u64));
        }
        if read == 0 {
            break;
        }
        range.start += read as u64;
    }
    Ok(None)
}
