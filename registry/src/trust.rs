//! Which keys are trusted for which namespaces, and the level that follows for a package.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::activation::is_default;
use crate::{Capability, Error, PackageId, PackageName, PublicKey, TrustLevel};

/// One key's standing in one namespace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// The key.
    pub key: PublicKey,
    /// The only namespace for which this holds.
    pub namespace: String,
    /// The level of what it signs there.
    pub level: TrustLevel,
}

/// The admin's decisions about keys.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrustTable {
    /// The keys that are trusted.
    pub trusted: Vec<Binding>,
    /// The keys that can never be trusted again.
    pub revoked: BTreeSet<PublicKey>,
}

/// Who stands behind one version. Each signature was checked before its key was put here.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Vouchers {
    #[serde(skip_serializing_if = "is_default")]
    pub bundled: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub signers: Vec<PublicKey>,
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Option<Approval>,
}

/// A level given to one digest. It ends if the approver's key is revoked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub key: PublicKey,
    pub level: TrustLevel,
}

impl TrustTable {
    /// The level of what `key` signs in `namespace`.
    pub(crate) fn level_of(&self, key: &PublicKey, namespace: &str) -> TrustLevel {
        let binding = self.trusted.iter().find(|it| it.key == *key && it.namespace == namespace);
        binding.filter(|_| !self.revoked.contains(key)).map(|it| it.level).unwrap_or_default()
    }

    pub(crate) fn level(&self, name: &PackageName, vouchers: &Vouchers) -> TrustLevel {
        let signed = vouchers.signers.iter().map(|key| self.level_of(key, name.namespace()));
        let approved = vouchers.approval.filter(|it| !self.revoked.contains(&it.key));
        let bundled = vouchers.bundled.then_some(TrustLevel::Trusted);
        signed.chain(approved.map(|it| it.level)).chain(bundled).max().unwrap_or_default()
    }

    /// Says why a package's level is too low for `capability`, and how to raise it.
    pub(crate) fn refusal(
        &self,
        id: &PackageId,
        vouchers: &Vouchers,
        capability: &Capability,
    ) -> Error {
        let (level, needed) = (self.level(&id.name, vouchers), capability.needs());
        let namespace = id.name.namespace();
        let approve = format!("to vouch for this version: hookwell approve {id} --level {needed}");
        let usable = vouchers.signers.iter().find(|key| !self.revoked.contains(key));
        let why = match (usable, vouchers.signers.first()) {
            (Some(key), _) => format!(
                "key {} is not trusted{} for namespace {namespace:?}\n  \
                 to trust it: hookwell trust add {key} --namespace {namespace} --level {needed}",
                key.short(),
                if level == TrustLevel::Untrusted { "" } else { " that far" },
            ),
            (None, Some(key)) => format!("key {} is revoked\n  {approve}", key.short()),
            (None, None) => format!("it is not signed\n  {approve}"),
        };
        let explanation = format!("it is {level}: {why}");
        Error::AboveCeiling { package: id.to_string(), capability: capability.clone(), explanation }
    }
}
