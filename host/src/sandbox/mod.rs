//! The WebAssembly sandbox: compiling, caching and calling guests. Nothing outside this module
//! and the capabilities names a wasmtime type.

mod cache;
mod compile;
mod contract;
mod engine;
mod guest;
mod instance;
mod interpreters;
mod limits;
mod loading;
mod plain;
mod program;
mod slots;
mod spares;
mod stopwatch;
mod traps;
mod wasi;

use std::any::Any;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookwell_registry::{Digest, Interpreter, VerifiedPackage};
use parking_lot::Mutex;
use wasmtime::component::Component;

use cache::{Cache, Lookup};
use compile::Compilation;
pub(crate) use compile::Purpose;
pub use compile::isolate_compiles;
pub(crate) use contract::check;
use engine::{Layout, Machine};
pub(crate) use guest::{Call, Cost, Entry, Guest};
use interpreters::Interpreters;
pub use interpreters::{InterpreterBuilder, build_interpreters_with};
pub(crate) use loading::Loading;
use program::Program;

use crate::config::Config;
use crate::error::{Error, Result, Unfit};
use crate::failure::CallError;
use crate::limits::Limits;

/// Compiles verified packages, and gives each call an instance that no call has used.
#[derive(Clone)]
pub(crate) struct Sandbox(Arc<Shared>);

struct Shared {
    one_shot: bool,
    cache: Cache,
    interpreters: Interpreters,
    /// Started at the first call: most commands need no engine.
    machine: Mutex<Option<Arc<Machine>>>,
    compile_limits: crate::limits::CompileLimits,
    /// A gate waits only for a compile that began less than this long ago.
    patience: std::time::Duration,
    /// Held while a replay compiles.
    replaying: Mutex<()>,
    watcher: Mutex<Option<Watcher>>,
}

pub(crate) type Watcher = Arc<dyn Fn(u64) -> Box<dyn Any> + Send + Sync>;

impl Sandbox {
    /// Compiled guests are kept in `folder`, under the key of `home`.
    pub(crate) fn new(
        home: &Path,
        folder: PathBuf,
        config: &Config,
        one_shot: bool,
        watcher: Option<Watcher>,
    ) -> Self {
        let cache = Cache::new(home, folder);
        Self(Arc::new(Shared {
            one_shot,
            cache,
            interpreters: Interpreters::of(home),
            machine: Mutex::default(),
            compile_limits: config.compile,
            patience: config.gate_timeout(),
            replaying: Mutex::default(),
            watcher: Mutex::new(watcher),
        }))
    }

    pub(crate) fn while_compiling<T: 'static>(
        &self,
        watcher: impl Fn(u64) -> T + Send + Sync + 'static,
    ) {
        *self.0.watcher.lock() = Some(Arc::new(move |bytes| Box::new(watcher(bytes))));
    }

    /// Deletes the compiled code of `freed`, and with `everything_else` all that is not `kept`'s.
    /// Gives the number of files and their size.
    pub(crate) fn free(
        &self,
        kept: &HashSet<Digest>,
        freed: &HashSet<Digest>,
        everything_else: bool,
        dry_run: bool,
    ) -> Result<(usize, u64)> {
        let engines = [engine::unpooled(Layout::Reserved)?, engine::unpooled(Layout::Compact)?];
        let paths = |digests: &HashSet<Digest>| -> Result<HashSet<PathBuf>> {
            let entries =
                digests.iter().flat_map(|digest| engines.iter().map(move |it| (it, digest)));
            entries.map(|(engine, digest)| self.0.cache.path(engine, digest)).collect()
        };
        let pinned = [Interpreter::Python, Interpreter::JavaScript]
            .into_iter()
            .filter_map(|it| self.0.interpreters.pinned(it));
        let kept = pinned.chain(kept.iter().copied()).collect();
        let (kept, freed, mut total) = (paths(&kept)?, paths(freed)?, (0, 0));
        for entry in std::fs::read_dir(self.0.cache.folder()).into_iter().flatten().flatten() {
            let path = entry.path();
            let Some(entry_path) = Cache::entry_of(&path) else { continue };
            if !kept.contains(&entry_path) && (everything_else || freed.contains(&entry_path)) {
                total = (total.0 + 1, total.1 + entry.metadata().map_or(0, |it| it.len()));
                if !dry_run {
                    std::fs::remove_file(&path).map_err(Error::io("remove", &path))?;
                }
            }
        }
        Ok(total)
    }

    /// The file that holds this package's compiled code, if that has been changed.
    pub(crate) fn damaged_entry(&self, package: &VerifiedPackage) -> Result<Option<PathBuf>> {
        let program = Program::Component(package.clone());
        Ok(match self.0.cache.get(&self.machine()?.engine, program.key())? {
            Lookup::Damaged(path) => Some(path),
            Lookup::Hit(_) | Lookup::Miss | Lookup::Refused(_) => None,
        })
    }

    /// From the cache if it can be, compiling it otherwise.
    pub(crate) fn guest(
        &self,
        package: &VerifiedPackage,
        limits: Limits,
        purpose: Purpose,
    ) -> Result<Guest> {
        let (program, found) = self.find(package, purpose)?;
        self.link(&program, &self.compiled(&program, found, purpose)?, limits)
    }

    /// If `component` holds a script, compiles that and runs its top-level code.
    pub(crate) fn try_script(&self, package: &str, component: &[u8], limits: Limits) -> Result<()> {
        let purpose = Purpose::Enable;
        let Some(program) = Program::script(self, package.to_owned(), component, purpose)? else {
            return Ok(());
        };
        let interpreter = self.compiled(&program, self.cached(&program)?, purpose)?;
        let started = self.link(&program, &interpreter, limits)?.try_start();
        started.map_err(|failure| program.unfit(Unfit::Source(failure.message)))
    }

    fn find(&self, package: &VerifiedPackage, purpose: Purpose) -> Result<(Program, Lookup)> {
        // A package that has been changed must not run from its cache.
        package.check_component()?;
        let own = Program::Component(package.clone());
        let found = self.cached(&own)?;
        if matches!(found, Lookup::Miss)
            && let Some(script) =
                Program::script(self, own.package(), &package.component()?, purpose)?
        {
            return self.cached(&script).map(|found| (script, found));
        }
        Ok((own, found))
    }

    fn cached(&self, program: &Program) -> Result<Lookup> {
        self.0.cache.get(&self.machine()?.engine, program.key())
    }

    fn compiled(&self, program: &Program, found: Lookup, purpose: Purpose) -> Result<Component> {
        match found {
            Lookup::Hit(component) => Ok(component),
            Lookup::Miss | Lookup::Damaged(_) | Lookup::Refused(_) => {
                let _turn = (purpose == Purpose::Replay).then(|| self.0.replaying.lock());
                Compilation::start(self, program, purpose)?.finish()
            }
        }
    }

    /// It takes no time to speak of, but a script lacks its bytecode unless the cache has that.
    fn link_cached(
        &self,
        program: &Program,
        component: &Component,
        limits: Limits,
    ) -> Result<Guest> {
        let machine = self.machine()?;
        let guest = Guest::link(component, limits, machine.clone());
        let mut guest = guest.map_err(|reason| program.unfit(reason))?;
        if let Program::Script(it) = program {
            guest.bytecode = self.0.cache.bytecode(&machine.engine, it)?;
        }
        Ok(guest)
    }

    fn link(&self, program: &Program, component: &Component, limits: Limits) -> Result<Guest> {
        let mut guest = self.link_cached(program, component, limits)?;
        if let (Program::Script(it), None) = (program, &guest.bytecode) {
            let compiled = guest.compile(&it.script);
            let bytecode = compiled.map_err(|it| program.unfit(Unfit::Source(it.message)))?;
            self.0.cache.put_bytecode(&self.machine()?.engine, it, &bytecode)?;
            guest.bytecode = Some(bytecode);
        }
        Ok(guest)
    }

    fn machine(&self) -> Result<Arc<Machine>> {
        let mut slot = self.0.machine.lock();
        match &*slot {
            Some(started) => Ok(started.clone()),
            None => Ok(slot.insert(Arc::new(Machine::start(self.0.one_shot)?)).clone()),
        }
    }
}
