//! Loads a guest the first time that it is needed, outside any call's deadline.

use std::sync::Arc;
use std::time::Instant;

use hookwell_registry::VerifiedPackage;
use parking_lot::{Condvar, Mutex};

use super::cache::Lookup;
use super::{ExtensionRuntime, Guest, Limits, Stop};
use crate::{FailureKind, Result};

/// One digest's guest, shared by the generations in which it is enabled.
#[derive(Default)]
pub(crate) struct Loading {
    progress: Mutex<Progress>,
    compiled: Condvar,
}

#[derive(Default)]
struct Progress {
    guest: Option<Arc<Guest>>,
    compiling: bool,
    /// For those who waited on the compilation. The next call tries again.
    error: Option<String>,
    warning: Option<String>,
}

impl Loading {
    pub(crate) fn ready(guest: Guest) -> Arc<Self> {
        let progress = Progress { guest: Some(Arc::new(guest)), ..Progress::default() };
        Arc::new(Self { progress: Mutex::new(progress), compiled: Condvar::new() })
    }

    /// `enable` fills the cache. If it has been emptied or damaged since, the guest is compiled on
    /// a thread of its own, and the caller waits for that no later than `latest`.
    pub(crate) fn get(
        self: &Arc<Self>,
        runtime: &ExtensionRuntime,
        package: impl FnOnce() -> Result<VerifiedPackage>,
        limits: Limits,
        latest: Instant,
    ) -> Result<Arc<Guest>, Stop> {
        let unavailable =
            |why: &dyn std::fmt::Display| Stop::new(FailureKind::Unavailable, why.to_string());
        let mut progress = self.progress.lock();
        if progress.guest.is_none() && !progress.compiling {
            let begun =
                package().and_then(|package| self.begin(&mut progress, runtime, package, limits));
            begun.map_err(|error| unavailable(&error))?;
        }
        self.compiled.wait_while_until(&mut progress, |progress| progress.compiling, latest);
        progress.guest.clone().ok_or_else(|| match &progress.error {
            Some(error) => unavailable(error),
            None => {
                unavailable(&"it is still being compiled; `hookwell enable` does that beforehand")
            }
        })
    }

    /// What an admin should hear about the load, once.
    pub(crate) fn take_warning(&self) -> Option<String> {
        self.progress.lock().warning.take()
    }

    fn begin(
        self: &Arc<Self>,
        progress: &mut Progress,
        runtime: &ExtensionRuntime,
        package: VerifiedPackage,
        limits: Limits,
    ) -> Result<()> {
        match runtime.cached(&package)? {
            Lookup::Hit(component) => {
                progress.guest = Some(Arc::new(runtime.link(&package, &component, limits)?));
                return Ok(());
            }
            Lookup::Damaged(path) => {
                let path = path.display();
                progress.warning = Some(format!(
                    "{path} in the compile cache was changed, so it was compiled again"
                ));
            }
            Lookup::Miss => {}
        }
        let (loading, runtime) = (self.clone(), runtime.clone());
        let compile = move || {
            let compiled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                runtime.compiled(&package, limits)
            }));
            let mut progress = loading.progress.lock();
            match compiled {
                Ok(Ok(guest)) => progress.guest = Some(Arc::new(guest)),
                Ok(Err(error)) => progress.error = Some(error.to_string()),
                Err(_) => progress.error = Some("the compiler panicked".into()),
            }
            progress.compiling = false;
            loading.compiled.notify_all();
        };
        std::thread::Builder::new()
            .name("hookwell-compile".into())
            .spawn(compile)
            .map_err(crate::Error::Thread)?;
        (progress.compiling, progress.error) = (true, None);
        Ok(())
    }
}
