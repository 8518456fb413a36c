//! What a plugin's servers said of their tools when they were first asked. A server can say
//! something else later, with no change to its package.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use hookwell_common::platform;
use hookwell_registry::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Plugins, unpack};
use crate::error::{Error, Result};

const FORMAT: u32 = 1;

/// Each tool's whole definition, by its name.
pub(super) type Definitions = BTreeMap<String, Value>;

#[derive(Default, Serialize, Deserialize)]
struct Pins {
    format: u32,
    servers: BTreeMap<String, Definitions>,
}

impl Plugins {
    fn pins(&self, package: &Digest) -> PathBuf {
        self.folder.join("pins").join(unpack::name(package)).with_extension("json")
    }

    /// The server's pinned tools, which are `listed` if it has none yet.
    pub(super) fn pinned(
        &self,
        package: &Digest,
        server: &str,
        listed: &Definitions,
    ) -> Result<Definitions> {
        let path = self.pins(package);
        let pin = || {
            platform::create_private_dir(&self.folder.join("pins"))?;
            let _alone = platform::hold_lock(&path.with_file_name("lock"))?;
            let mut pins = match std::fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    Pins { format: FORMAT, ..Pins::default() }
                }
                bytes => serde_json::from_slice(&bytes?)?,
            };
            if pins.format != FORMAT {
                return Err(io::Error::other("a later Hookwell wrote it"));
            }
            if !pins.servers.contains_key(server) {
                pins.servers.insert(server.into(), listed.clone());
                platform::replace_private(&path, &serde_json::to_vec_pretty(&pins)?)?;
            }
            Ok(pins.servers.remove(server).unwrap_or_default())
        };
        pin().map_err(Error::io("pin tools in", &path))
    }

    /// What the servers say next is pinned.
    pub(crate) fn unpin(&self, package: &Digest) -> Result<()> {
        match std::fs::remove_file(self.pins(package)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::io("remove", &self.pins(package))(error))
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn diff(pinned: Option<&Value>, now: &Value) -> String {
    let [before, after] =
        [pinned, Some(now)].map(|it| it.map(|it| format!("{it:#}\n")).unwrap_or_default());
    hookwell_common::diff::unified(&before, &after, 1)
}
