//! Earlier events of the branch, as the model came to see them.

use hookwell_registry::Capability;
use hookwell_session::{At, Record, Session};

use super::bindings::hookwell::extension::history::Host;
use super::{Refusal, offload};
use crate::sandbox::Cell;
use crate::secrets::Vault;
use crate::{Cancel, json_text, observers};

const MAX_EVENTS: u32 = 1_000;
/// Older events than fit are left out; the guest can page back with `before`.
const MAX_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(crate) struct History {
    pub log: Session,
    pub from: At,
    /// The event that the call is about.
    pub below: u64,
}

/// Ends a search whose call has ended.
struct StopOnDrop(Cancel);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl History {
    fn read(
        self,
        kinds: &[String],
        limit: u32,
        vault: &Vault,
        stop: &Cancel,
    ) -> crate::Result<Vec<String>> {
        let redactor = vault.redactor()?;
        let wanted = |record: &Record| {
            record.seq < self.below
                && observers::is_visible(record)
                && (kinds.is_empty() || kinds.contains(&record.kind))
        };
        let (mut events, mut bytes) = (Vec::new(), 0);
        for record in self.log.path_back(self.from.clone())? {
            if events.len() >= limit.min(MAX_EVENTS) as usize || stop.is_cancelled() {
                break;
            }
            let record = record?;
            if wanted(&record) {
                let data = record.host.data.as_ref().unwrap_or(&record.data);
                let data = redactor.json(data).unwrap_or_else(|| data.clone());
                bytes += data.get().len();
                if bytes > MAX_BYTES {
                    break;
                }
                let (kind, data) =
                    (json_text::raw(&record.kind), json_text::well_formed(data.get()));
                events.push(format!(
                    r#"{{"seq":{},"time":"{:.3}","type":{kind},"data":{data}}}"#,
                    record.seq, record.time
                ));
            }
        }
        events.reverse();
        Ok(events)
    }
}

impl Host for Cell {
    async fn read(
        &mut self,
        kinds: Vec<String>,
        before: Option<u64>,
        limit: u32,
    ) -> wasmtime::Result<Result<Vec<String>, Refusal>> {
        let powers = self.powers()?;
        let target = if kinds.is_empty() { "*".to_owned() } else { kinds.join(",") };
        let is_granted = powers.granted().any(|granted| *granted == Capability::History);
        let allowed = if is_granted {
            Ok(())
        } else {
            Err(Refusal::Denied("it has no grant for history".into()))
        };
        powers.note("history", &target, &allowed)?;
        let Some(mut history) = powers.history.clone().filter(|_| is_granted) else {
            return Ok(allowed.map(|()| Vec::new()));
        };
        history.below = before.map_or(history.below, |before| before.min(history.below));
        let (vault, search) = (powers.surroundings.vault.clone(), StopOnDrop(Cancel::new()));
        let stop = search.0.clone();
        let found = offload(move || history.read(&kinds, limit, &vault, &stop)).await;
        Ok(found.and_then(|found| found.map_err(|error| Refusal::Failed(error.to_string()))))
    }
}
