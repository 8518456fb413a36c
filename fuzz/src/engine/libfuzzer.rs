//! The calls into C. The crate `libfuzzer-sys` would change the features of `cc`, and so build
//! wasmtime a second time.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_long};
use std::time::Duration;

type Callback = extern "C" fn(*const u8, usize) -> c_int;

/// What libFuzzer drives.
pub trait Subject {
    fn test(&mut self, input: &[u8]);
    /// `None` leaves the edit to libFuzzer.
    fn mutate(&mut self, input: &[u8], seed: u32) -> Option<Vec<u8>>;
}

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        words: *mut *mut *mut c_char,
        test: Callback,
    ) -> c_int;
    fn LLVMFuzzerMutate(bytes: *mut u8, length: usize, room: usize) -> usize;
    safe fn clock() -> c_long;
    safe fn raise(signal: c_int) -> c_int;
}

const SIGINT: c_int = 2;

thread_local!(static SUBJECT: RefCell<Option<Box<dyn Subject>>> = const { RefCell::new(None) });

/// Drives `subject`, on this thread, until the process ends.
pub fn run(arguments: Vec<String>, subject: Box<dyn Subject>) {
    extern "C" fn callback(bytes: *const u8, length: usize) -> c_int {
        // SAFETY: libFuzzer passes an allocation of that length, which outlives the call.
        let input = unsafe { std::slice::from_raw_parts(bytes, length) };
        SUBJECT.with_borrow_mut(|subject| subject.iter_mut().for_each(|it| it.test(input)));
        0
    }
    SUBJECT.set(Some(subject));
    let mut count = arguments.len() as c_int;
    let words = arguments.into_iter().map(|word| CString::new(word).unwrap().into_raw());
    let mut words = words.chain([std::ptr::null_mut()]).collect::<Vec<_>>().leak().as_mut_ptr();
    // SAFETY: these are a C program's arguments, and are never freed.
    unsafe { LLVMFuzzerRunDriver(&mut count, &mut words, callback) };
}

/// libFuzzer finds this by its name.
#[unsafe(no_mangle)]
extern "C" fn LLVMFuzzerCustomMutator(
    bytes: *mut u8,
    length: usize,
    room: usize,
    seed: u32,
) -> usize {
    // SAFETY: libFuzzer passes a buffer of that many bytes, and waits for it.
    let buffer = unsafe { std::slice::from_raw_parts_mut(bytes, room.max(length)) };
    let edited =
        SUBJECT.with_borrow_mut(|subject| subject.as_mut()?.mutate(&buffer[..length], seed));
    match edited.filter(|edited| (1..=room).contains(&edited.len())) {
        Some(edited) => {
            buffer[..edited.len()].copy_from_slice(&edited);
            edited.len()
        }
        // SAFETY: these are its own arguments.
        None => unsafe { LLVMFuzzerMutate(bytes, length, room) },
    }
}

/// Has libFuzzer print its figures and end the process.
pub fn interrupt() {
    raise(SIGINT);
}

/// Of all the process's threads. POSIX fixes the unit.
pub fn processor_time() -> Duration {
    Duration::from_micros(clock().try_into().unwrap_or_default())
}
