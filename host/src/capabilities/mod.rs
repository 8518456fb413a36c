//! What a guest can reach besides its input: one module for each capability, each denied unless
//! the package's grant allows it.

mod address;
mod diagnostics;
mod files;
mod history;
mod http;
mod ledger;
mod secrets;
mod state;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use hookwell_registry::Capability;

pub(crate) use address::HostPattern;
use bindings::hookwell::extension::types::{self, Refusal};
pub(crate) use diagnostics::Transcript;
pub(crate) use history::History;
pub(crate) use ledger::{Ledger, Use};
pub(crate) use state::{Draft as StateDraft, Snapshot};

use crate::background;
use crate::plan::Extension;
use crate::secrets::Vault;

#[allow(missing_docs, unsafe_code, reason = "generated from the WIT")]
pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "extension",
        imports: {
            "hookwell:extension/files": async | trappable,
            "hookwell:extension/history": async | trappable,
            "hookwell:extension/http": async | trappable,
            default: trappable,
        },
        exports: { default: async },
        with: { "hookwell:extension/secrets.secret": super::secrets::Handle },
    });
}

impl types::Host for crate::sandbox::Cell {}

/// What is the same for every call under one home.
pub(crate) struct Surroundings {
    pub vault: Arc<Vault>,
    /// The home, then the compile cache.
    pub own_folders: Vec<PathBuf>,
}

/// Whether a call acts on the world or on a recording of it.
pub(crate) enum World {
    Live,
    /// There is no session to log a use in, so nothing outside is reachable.
    Sessionless,
    Replay {
        time_ms: u64,
        recorded: VecDeque<Use>,
    },
}

/// All that one call may reach, and what it has done with that.
pub(crate) struct Powers {
    pub extension: Arc<Extension>,
    pub surroundings: Arc<Surroundings>,
    pub world: World,
    pub state: StateDraft,
    pub history: Option<History>,
    pub cwd: Option<String>,
    pub tainted: bool,
    pub read_only: bool,
    /// What is left of the session's write quota.
    pub write_room: u64,
    pub ledger: Ledger,
}

impl Powers {
    /// For a call outside any session.
    pub(crate) fn sessionless(
        extension: &Arc<Extension>,
        surroundings: &Arc<Surroundings>,
    ) -> Self {
        Self {
            extension: extension.clone(),
            surroundings: surroundings.clone(),
            world: World::Sessionless,
            state: StateDraft::default(),
            history: None,
            cwd: None,
            tainted: false,
            read_only: false,
            write_room: files::WRITE_QUOTA_BYTES,
            ledger: Ledger::default(),
        }
    }

    fn granted(&self) -> impl Iterator<Item = &Capability> {
        self.extension.grant.iter().filter(|_| !matches!(self.world, World::Sessionless))
    }

    pub(crate) fn replayed_at(&self) -> Option<u64> {
        match self.world {
            World::Replay { time_ms, .. } => Some(time_ms),
            World::Live | World::Sessionless => None,
        }
    }

    /// The most that the host copies out of the guest for one host call. Twice the largest value
    /// that it accepts, so that one just too large gets its own refusal.
    pub(crate) fn largest_argument(&self) -> usize {
        let carried = self.granted().map(|capability| match capability {
            Capability::Write(_) => files::MAX_FILE_BYTES,
            Capability::Http(_) => http::MAX_BODY_BYTES,
            _ => 0,
        });
        2 * carried.fold(state::MAX_STATE_BYTES, usize::max)
    }
}

/// Does blocking work on another thread, so that the call can end at its deadline meanwhile.
async fn offload<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Refusal> {
    let runtime = background::runtime().map_err(|error| Refusal::Failed(error.to_string()))?;
    runtime.spawn_blocking(work).await.map_err(|error| Refusal::Failed(error.to_string()))
}
