//! Pi's entries on their way into a log, which gets none of the secrets that the host knows.

use std::borrow::Cow;

use hookwell_journal::text;
use hookwell_session::SessionId;
use hookwell_session::pi::{self, ImportOptions, ImportReport, SyncReport, SyncRequest};

use crate::compaction::Error;
use crate::secrets::Redactor;
use crate::{Session, Tenant};

type Result<T> = std::result::Result<T, Error>;

impl Session {
    /// Mirrors entries of a live Pi session, without the secrets that the host knows.
    pub fn sync_pi(&self, request: &SyncRequest) -> Result<SyncReport> {
        let mut request = request.clone();
        for json in request.header.iter_mut().chain(&mut request.entries) {
            *json = self.host().redact(std::mem::take(json))?;
        }
        Ok(self.0.mirror.sync(self.log(), &request)?)
    }
}

impl Tenant {
    /// Makes the session `id` from a Pi session file, without the secrets that the host knows.
    pub fn import_pi(
        &self,
        id: &SessionId,
        file: &[u8],
        options: &ImportOptions,
    ) -> Result<ImportReport> {
        let redactor = self.host().secrets().redactor().map_err(crate::Error::from)?;
        Ok(pi::import(self.sessions(), id, &redacted(&redactor, file), options)?)
    }
}

/// Lines keep their numbers. One that is not JSON is never imported, so it stays as it is.
fn redacted<'a>(redactor: &Redactor, file: &'a [u8]) -> Cow<'a, [u8]> {
    // A caller may have cut a file that is too large, and redaction must not make it fit.
    if redactor.is_empty() || file.len() > pi::MAX_FILE_BYTES {
        return file.into();
    }
    let decoded = text::decode(file);
    let bytes = decoded.as_deref().map_or(file, str::as_bytes);
    let mut clean = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        let json = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii();
        match serde_json::from_slice(json).ok().and_then(|json| redactor.json(json)) {
            Some(json) => clean.extend(json.get().bytes().chain([b'\n'])),
            None => clean.extend_from_slice(line),
        }
    }
    clean.into()
}
