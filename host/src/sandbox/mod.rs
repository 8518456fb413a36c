//! The WebAssembly sandbox: compiling, caching and calling guests. Nothing outside this module
//! and the capabilities names a wasmtime type.

mod cache;
mod contract;
mod engine;
mod guest;
mod instance;
mod limits;
mod loading;
mod spares;
mod stop;
mod wasi;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookwell_registry::{Digest, VerifiedPackage};
use parking_lot::Mutex;
use wasmtime::Engine;
use wasmtime::component::Component;

use cache::{Cache, Lookup};
pub(crate) use contract::check;
pub use contract::{GUEST_API, Unfit};
use engine::Clock;
pub(crate) use guest::{Call, Cost, Entry, Guest};
pub(crate) use instance::Cell;
pub use limits::Limits;
pub(crate) use loading::Loading;
pub(crate) use stop::Stop;

use crate::capabilities::Surroundings;
use crate::secrets::Vault;
use crate::{Error, Result};

/// The sandboxes of one home: it compiles verified packages, and gives each call an instance that
/// no call has used. A [`Host`](crate::Host) has one.
///
/// It promises that a call ends by its deadline and within its limits. It does not hide timing or
/// other side channels between guests that share a processor.
#[derive(Clone)]
pub struct ExtensionRuntime(Arc<Shared>);

struct Shared {
    one_shot: bool,
    cache: Cache,
    /// Started at the first call: most commands need no engine.
    engine: Mutex<Option<(Engine, Arc<Clock>)>>,
    surroundings: Arc<Surroundings>,
    watcher: Mutex<Option<Watcher>>,
}

type Watcher = Arc<dyn Fn(u64) -> Box<dyn Any> + Send + Sync>;

impl ExtensionRuntime {
    /// Compiled guests are kept in `HOOKWELL_CACHE`, or else in the home.
    pub(crate) fn new(home: &Path, one_shot: bool, vault: Arc<Vault>) -> Self {
        let named = std::env::var_os("HOOKWELL_CACHE").filter(|folder| !folder.is_empty());
        let folder = named.map_or_else(|| home.join("cache"), PathBuf::from);
        let surroundings =
            Surroundings { vault, own_folders: vec![home.to_owned(), folder.clone()] };
        let cache = Cache::new(home, folder);
        Self(Arc::new(Shared {
            one_shot,
            cache,
            engine: Mutex::default(),
            surroundings: Arc::new(surroundings),
            watcher: Mutex::default(),
        }))
    }

    /// Compiles the package into the cache, unless it is there. That can take half a minute for a
    /// guest that carries an interpreter.
    pub fn compile(&self, package: &VerifiedPackage) -> Result<()> {
        self.guest(package, Limits::DEFAULT).map(drop)
    }

    /// For showing progress: `watcher` gets a component's size as its compilation begins, and what
    /// it returns is dropped when that ends.
    pub fn while_compiling<T: 'static>(&self, watcher: impl Fn(u64) -> T + Send + Sync + 'static) {
        *self.0.watcher.lock() = Some(Arc::new(move |bytes| Box::new(watcher(bytes))));
    }

    pub(crate) fn surroundings(&self) -> &Arc<Surroundings> {
        &self.0.surroundings
    }

    /// The file that holds this package's compiled code, if that has been changed.
    pub(crate) fn damaged_entry(&self, package: &VerifiedPackage) -> Result<Option<PathBuf>> {
        Ok(match self.0.cache.get(&self.engine()?.0, key(package))? {
            Lookup::Damaged(path) => Some(path),
            Lookup::Hit(_) | Lookup::Miss => None,
        })
    }

    /// From the cache if it can be, compiling it otherwise.
    pub(crate) fn guest(&self, package: &VerifiedPackage, limits: Limits) -> Result<Guest> {
        match self.cached(package)? {
            Lookup::Hit(component) => self.link(package, &component, limits),
            Lookup::Miss | Lookup::Damaged(_) => self.compiled(package, limits),
        }
    }

    fn cached(&self, package: &VerifiedPackage) -> Result<Lookup> {
        // A package that has been changed must not run from its cache.
        package.check_component()?;
        self.0.cache.get(&self.engine()?.0, key(package))
    }

    fn compiled(&self, package: &VerifiedPackage, limits: Limits) -> Result<Guest> {
        let _span = tracing::info_span!("compile", package = %package.id()).entered();
        let (engine, bytes) = (self.engine()?.0, package.component()?);
        let watcher = self.0.watcher.lock().clone();
        let _progress = watcher.map(|watcher| watcher(bytes.len() as u64));
        check(&bytes).map_err(unfit(package))?;
        let refused = |error: wasmtime::Error| unfit(package)(Unfit::Link(format!("{error:#}")));
        let component = Component::from_binary(&engine, &bytes).map_err(refused)?;
        let guest = self.link(package, &component, limits)?;
        self.0.cache.put(&engine, key(package), component.serialize().map_err(refused)?)?;
        Ok(guest)
    }

    fn link(
        &self,
        package: &VerifiedPackage,
        component: &Component,
        limits: Limits,
    ) -> Result<Guest> {
        Guest::link(component, limits, self.engine()?.1, !self.0.one_shot).map_err(unfit(package))
    }

    fn engine(&self) -> Result<(Engine, Arc<Clock>)> {
        let mut slot = self.0.engine.lock();
        if let Some(started) = &*slot {
            return Ok(started.clone());
        }
        let engine = engine::engine(!self.0.one_shot)
            .map_err(|error| Error::Engine(format!("{error:#}")))?;
        let clock = Arc::new(Clock::start(&engine).map_err(Error::Thread)?);
        Ok(slot.insert((engine, clock)).clone())
    }
}

fn unfit(package: &VerifiedPackage) -> impl Fn(Unfit) -> Error {
    |reason| Error::Unfit { package: package.id().to_string(), reason }
}

/// Versions that differ only in their manifests share compiled code.
fn key(package: &VerifiedPackage) -> &Digest {
    package.component_digest().unwrap_or(package.digest())
}
