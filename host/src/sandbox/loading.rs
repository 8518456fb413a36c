//! Loads a guest the first time that it is needed, outside any call's deadline.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use hookwell_registry::VerifiedPackage;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::cache::Lookup;
use super::{Call, CallError, Compilation, Entry, Guest, Limits, Program, Purpose, Sandbox};
use crate::{FailureKind, Result};

/// How often a waiting call looks for a reason to stop.
const PULSE: Duration = Duration::from_millis(20);

/// One digest's guest, shared by the generations in which it is enabled.
#[derive(Default)]
pub(crate) struct Loading {
    progress: Mutex<Progress>,
    compiled: Condvar,
}

#[derive(Default)]
struct Progress {
    guest: Option<Arc<Guest>>,
    /// Since when, perhaps in another process.
    compiling: Option<SystemTime>,
    /// For those who waited on the compilation. The next call tries again.
    error: Option<String>,
    warning: Option<String>,
}

impl Loading {
    pub(crate) fn ready(guest: Guest) -> Arc<Self> {
        let progress = Progress { guest: Some(Arc::new(guest)), ..Progress::default() };
        Arc::new(Self { progress: Mutex::new(progress), compiled: Condvar::new() })
    }

    /// `enable` fills the cache. If it has been emptied or damaged since, the guest is compiled in
    /// the background. A gate does not wait for a compile that another has waited out in vain.
    pub(crate) fn get(
        self: &Arc<Self>,
        sandbox: &Sandbox,
        package: impl FnOnce() -> Result<VerifiedPackage>,
        limits: Limits,
        call: &Call,
    ) -> Result<Arc<Guest>, CallError> {
        let unavailable = |why: &str| CallError::new(FailureKind::Unavailable, why);
        let mut progress = self.progress.lock();
        if progress.guest.is_none() && progress.compiling.is_none() {
            let begun =
                package().and_then(|package| self.begin(&mut progress, sandbox, package, limits));
            begun.map_err(|error| unavailable(&error.to_string()))?;
        }
        while let Some(since) = progress.compiling {
            let age = since.elapsed().unwrap_or_default();
            let is_long = call.entry == Entry::Gate && age > sandbox.0.patience;
            if is_long || Instant::now() >= call.latest {
                return Err(unavailable(&format!(
                    "its compiled code was missing, and it has been compiling for {} s. That goes \
                     on in the background, and it runs again as soon as that is done",
                    age.as_secs()
                )));
            }
            self.compiled.wait_for(&mut progress, PULSE);
            if let Some(stop) = MutexGuard::unlocked(&mut progress, call.interrupt) {
                return Err(stop);
            }
        }
        let failed = || unavailable(progress.error.as_deref().unwrap_or_default());
        progress.guest.clone().ok_or_else(failed)
    }

    /// What an admin should hear about the load, once.
    pub(crate) fn take_warning(&self) -> Option<String> {
        self.progress.lock().warning.take()
    }

    fn begin(
        self: &Arc<Self>,
        progress: &mut Progress,
        sandbox: &Sandbox,
        package: VerifiedPackage,
        limits: Limits,
    ) -> Result<()> {
        let (program, found) = sandbox.find(&package, Purpose::Call)?;
        match found {
            Lookup::Hit(component) => {
                let guest = sandbox.link_cached(&program, &component, limits)?;
                if guest.bytecode.is_some() || matches!(program, Program::Component(_)) {
                    progress.guest = Some(Arc::new(guest));
                    return Ok(());
                }
            }
            Lookup::Damaged(path) => {
                let path = path.display();
                progress.warning = Some(format!(
                    "{path} in the compile cache was changed, so it was compiled again"
                ));
            }
            Lookup::Miss | Lookup::Refused(_) => {}
        }
        // Started here, since a hook's process may end before the thread gets to run.
        let compilation = Compilation::start(sandbox, &program, Purpose::Call)?;
        let since = compilation.since();
        let (loading, sandbox) = (self.clone(), sandbox.clone());
        let compile = move || {
            let compiled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                sandbox.link(&program, &compilation.finish()?, limits)
            }));
            let mut progress = loading.progress.lock();
            match compiled {
                Ok(Ok(guest)) => progress.guest = Some(Arc::new(guest)),
                Ok(Err(error)) => progress.error = Some(error.to_string()),
                Err(_) => progress.error = Some("the compiler panicked".into()),
            }
            progress.compiling = None;
            loading.compiled.notify_all();
        };
        std::thread::Builder::new()
            .name("hookwell-compile".into())
            .spawn(compile)
            .map_err(crate::Error::Thread)?;
        progress.compiling = Some(since);
        progress.error = None;
        Ok(())
    }
}
