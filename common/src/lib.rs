//! What Hookwell's crates share. Only the types at this level are a stable API; the modules are not.

#[doc(hidden)]
pub mod diff;
mod digest;
mod fault;
#[doc(hidden)]
pub mod json_text;
mod key;
#[doc(hidden)]
pub mod lines;
#[cfg(feature = "network")]
#[doc(hidden)]
pub mod network;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod text;

pub use digest::{Digest, NotADigest};
pub use fault::{Fault, FaultKind};
pub use key::{NotAKey, PublicKey};
#[doc(hidden)]
pub use key::{PrivateKey, as_digits};
