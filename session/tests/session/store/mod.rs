//! The session store. What takes a [`Place`] runs on files and on PostgreSQL alike.

mod fixture;
mod limits;
mod model;
#[cfg(unix)]
mod postgres;
mod recovery;
mod resume;
mod retention;
#[cfg(unix)]
mod server;
mod storage;
mod tree;

/// Makes two tests of each function, one for each storage.
macro_rules! on_each_storage {
    ($($test:ident),+ $(,)?) => {
        mod files {
            $(#[test] fn $test() { super::$test(&super::Place::files()) })+
        }
        #[cfg(unix)]
        mod postgres {
            $(#[test] fn $test() { super::Place::postgres().iter().for_each(super::$test) })+
        }
    };
}
use on_each_storage;
