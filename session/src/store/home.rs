//! The store as a whole: where it keeps logs, and the key that seals them.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use hookwell_journal::storage::{Durability, Files, Storage};
use hookwell_journal::{JournalError, PublicKey, SealKey};
use parking_lot::Mutex;

use super::ids::storage_name;
use super::session::Open;
use super::{Result, SessionId, Sessions, TenantId};

/// How a [`SessionStore`] keeps its logs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct StoreOptions {
    /// Whether a commit waits for the disk. By default it does not.
    pub durability: Durability,
    /// A `postgres://` URL. By default, logs are files in the home.
    pub url: Option<String>,
}

impl StoreOptions {
    /// Sets [`durability`](Self::durability).
    pub fn with_durability(mut self, durability: Durability) -> Self {
        self.durability = durability;
        self
    }

    /// Sets [`url`](Self::url).
    pub fn with_url(mut self, url: impl Into<String>) -> Self {
        self.url = Some(url.into());
        self
    }
}

impl fmt::Debug for StoreOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The URL may hold a password.
        f.debug_struct("StoreOptions").field("durability", &self.durability).finish_non_exhaustive()
    }
}

/// Every tenant's sessions. Hand code for one tenant its [`Sessions`], not this.
#[derive(Debug, Clone)]
pub struct SessionStore(pub(super) Arc<Home>);

#[derive(Debug)]
pub(super) struct Home {
    path: PathBuf,
    durability: Durability,
    pub key: SealKey,
    pub open: Mutex<HashMap<(TenantId, SessionId), Weak<Open>>>,
}

impl SessionStore {
    /// The store in `home`. Nothing is read, made or connected to until it is needed.
    pub fn open(home: impl AsRef<Path>, options: StoreOptions) -> Result<Self> {
        let path = home.as_ref().to_owned();
        if options.url.is_some() {
            return Err(JournalError::BadUrl("this build keeps logs in files only".into()).into());
        }
        let (key, durability) = (SealKey::in_home(&path), options.durability);
        Ok(Self(Arc::new(Home { path, durability, key, open: Mutex::default() })))
    }

    /// One tenant's sessions.
    pub fn tenant(&self, tenant: TenantId) -> Sessions {
        let storage = self.storage(&storage_name(tenant.as_str()));
        Sessions::new(self.clone(), tenant, storage)
    }

    /// The tenants that have a session.
    pub fn tenants(&self) -> Result<Vec<TenantId>> {
        let mut tenants = Vec::new();
        for name in Files::folders(&self.0.path.join("tenants"))? {
            // A stored name may be a hash; the logs under it know the tenant's own.
            let mut tenant = None;
            self.storage(&name).list(&mut |listed| {
                tenant = tenant.take().or_else(|| super::listing::tenant_of(&listed));
            })?;
            tenants.extend(tenant.filter(|tenant| storage_name(tenant.as_str()) == name));
        }
        tenants.sort();
        Ok(tenants)
    }

    /// The key with which an auditor checks exported sessions and tombstones.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(self.0.key.public()?)
    }

    /// Checks cheaply that the storage answers and the sealing key can be read.
    pub fn ping(&self) -> Result<()> {
        self.public_key().map(drop)
    }

    fn storage(&self, tenant: &str) -> Arc<dyn Storage> {
        Arc::new(Files::new(self.0.path.join("tenants").join(tenant), self.0.durability))
    }
}
