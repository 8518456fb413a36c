//! Ed25519 keys, and detached signatures that are each good for one purpose.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, KeypairBytes};
use ed25519_dalek::{Signer, VerifyingKey};
use hookwell_journal::{platform, text};
use serde::{Deserialize, Serialize};

use crate::files::read_file;
use crate::{Digest, Error, Result};

const PREFIX: &str = "ed25519:";
const MAX_FILE_BYTES: u64 = 16 << 10;

/// What a signature is for. One made for one purpose never passes for another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// Vouches for a package.
    Package,
    /// States what a fleet runs.
    Channel,
}

impl Purpose {
    fn message(self, digest: &Digest) -> String {
        let purpose = match self {
            Self::Package => "package",
            Self::Channel => "channel",
        };
        format!("hookwell-{purpose}-v1:{digest}")
    }
}

/// The public half of a key, written `ed25519:` and 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// Reads what a person gave: the key's text, or the path of a file that holds it.
    #[doc(hidden)]
    pub fn from_argument(argument: &str) -> Result<Self> {
        let path = Path::new(argument);
        if !path.is_file() {
            return argument.parse();
        }
        let bytes = read_file(path, MAX_FILE_BYTES)?;
        let key = text::decode(&bytes).ok().and_then(|text| Self::read(&text));
        key.ok_or_else(|| not_public(argument))
    }

    fn read(text: &str) -> Option<Self> {
        let text = text.trim();
        let key = match text.starts_with("-----") {
            true => VerifyingKey::from_public_key_pem(&text::clean_pem(text)).ok()?,
            false => {
                VerifyingKey::from_bytes(&Self::try_from(text.to_ascii_lowercase()).ok()?.0).ok()?
            }
        };
        // Anyone can sign for a weak key.
        (!key.is_weak()).then(|| Self(key.to_bytes()))
    }

    /// Its first and last digits, for messages.
    pub fn short(&self) -> String {
        format!("{}…{}", hex::encode(&self.0[..4]), hex::encode(&self.0[30..]))
    }
}

fn not_public(origin: &str) -> Error {
    let problem = "give what `hookwell key export` prints (ed25519: and 64 hex digits), or a file \
                   that holds that or an Ed25519 public key in PEM";
    Error::BadKey { origin: origin.into(), problem: problem.into() }
}

impl FromStr for PublicKey {
    type Err = Error;

    /// Also takes PEM. The error does not repeat the text, which may be a private key.
    fn from_str(text: &str) -> Result<Self> {
        Self::read(text).ok_or_else(|| not_public("the text given, which names no file,"))
    }
}

/// The stored form. The curve point is checked when a signature is, so listings do not pay for it.
impl TryFrom<String> for PublicKey {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.strip_prefix(PREFIX).unwrap_or(&text), &mut bytes)
            .map_err(|_| not_public("this text"))?;
        Ok(Self(bytes))
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", hex::encode(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A private key. It cannot be displayed or serialized.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// A new key from the system's randomness.
    pub fn generate() -> Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| Error::BadKey {
            origin: "the system's randomness".into(),
            problem: error.to_string(),
        })?;
        Ok(Self(ed25519_dalek::SigningKey::from_bytes(&seed)))
    }

    /// Reads PKCS#8 PEM. `origin` names where it came from, for the error.
    pub fn from_pem(pem: &str, origin: &str) -> Result<Self> {
        // CI settings often hold a line break as the two characters `\n`.
        let key =
            ed25519_dalek::SigningKey::from_pkcs8_pem(&text::clean_pem(&pem.replace("\\n", "\n")));
        key.map(Self).map_err(|_| Error::BadKey {
            origin: origin.into(),
            problem:
                "it is not an unencrypted Ed25519 private key in PKCS#8 PEM, as `hookwell key \
                      new` and `openssl genpkey -algorithm ed25519` write"
                    .into(),
        })
    }

    /// Reads a PEM file, unless other accounts can read it too.
    pub fn from_file(path: &Path) -> Result<Self> {
        let origin = path.display().to_string();
        if platform::is_open_to_others(&path.metadata().map_err(Error::io("read", path))?) {
            let problem = format!("other accounts can read it; to stop that: chmod 600 {origin}");
            return Err(Error::BadKey { origin, problem });
        }
        let bytes = read_file(path, MAX_FILE_BYTES)?;
        Self::from_pem(&text::decode(&bytes).unwrap_or_default(), &origin)
    }

    /// Writes a new private file. OpenSSL reads only the first version of PKCS#8, so that is used.
    pub(crate) fn create_file(&self, path: &Path) -> std::io::Result<()> {
        let pair = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        let pem = pair
            .to_pkcs8_pem(LineEnding::LF)
            .map_err(|error| std::io::Error::other(error.to_string()))?;
        platform::create_private(path, pem.as_bytes())
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// Signs a digest for one purpose.
    pub fn sign(&self, purpose: Purpose, digest: &Digest) -> Signature {
        let value = hex::encode(self.0.sign(purpose.message(digest).as_bytes()).to_bytes());
        Signature { key: self.public(), value }
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey({})", self.public().short())
    }
}

/// A detached signature, with the key that claims to have made it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    key: PublicKey,
    #[serde(rename = "signature")]
    value: String,
}

impl Signature {
    /// The key that it names. That means nothing until [`Self::verifies`] holds.
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    /// The strict check, which refuses weak keys and other encodings of one signature.
    #[must_use]
    pub fn verifies(&self, purpose: Purpose, digest: &Digest) -> bool {
        let mut bytes = [0; 64];
        let strict = |key: VerifyingKey, bytes| {
            let signature = ed25519_dalek::Signature::from_bytes(bytes);
            key.verify_strict(purpose.message(digest).as_bytes(), &signature).is_ok()
        };
        !self.value.bytes().any(|digit| digit.is_ascii_uppercase())
            && hex::decode_to_slice(&self.value, &mut bytes).is_ok()
            && VerifyingKey::from_bytes(&self.key.0).is_ok_and(|key| strict(key, &bytes))
    }

    pub(crate) fn check_all(
        all: &[Self],
        package: &impl fmt::Display,
        digest: &Digest,
    ) -> Result<()> {
        match all.iter().find(|signature| !signature.verifies(Purpose::Package, digest)) {
            Some(bad) => {
                Err(Error::BadSignature { package: package.to_string(), key: bad.key.short() })
            }
            None => Ok(()),
        }
    }
}
