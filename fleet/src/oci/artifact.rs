//! Our two artifacts as OCI image manifests: an empty config and one layer.

use std::collections::BTreeMap;

use hookwell_registry::{Archive, Digest};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(super) const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub(super) const EMPTY_CONFIG: &[u8] = b"{}";
const SIGNATURE: &str = "hookwell.signature";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Medium {
    Package,
    Channel,
}

impl Medium {
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Package => "package",
            Self::Channel => "channel",
        }
    }

    fn layer_type(self) -> &'static str {
        match self {
            Self::Package => "application/vnd.hookwell.package.v1+zip",
            Self::Channel => "application/vnd.hookwell.statement.v1+json",
        }
    }

    pub(super) fn limit(self) -> (u64, &'static str) {
        match self {
            Self::Package => (Archive::MAX_BYTES, "192 MiB"),
            Self::Channel => (64 << 20, "64 MiB"),
        }
    }
}

/// Bytes in a registry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub digest: Digest,
    pub size: u64,
}

impl Blob {
    pub fn of(bytes: &[u8]) -> Self {
        Self { digest: Digest::of(bytes), size: bytes.len() as u64 }
    }

    pub fn is(&self, bytes: &[u8]) -> bool {
        Self::of(bytes) == *self
    }

    pub(super) fn name(&self) -> String {
        format!("sha256:{}", self.digest)
    }
}

pub(crate) struct Artifact {
    pub blob: Blob,
    /// A statement's signature, as JSON. It is in the manifest so that no statement is downloaded
    /// before it is known who signed it.
    pub signature: Option<String>,
}

impl Artifact {
    pub(super) fn manifest(&self, medium: Medium, title: &str) -> Vec<u8> {
        let config = Blob::of(EMPTY_CONFIG);
        let mut manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "artifactType": format!("application/vnd.hookwell.{}.v1", medium.noun()),
            "config": {"mediaType": "application/vnd.oci.empty.v1+json", "digest": config.name(), "size": config.size},
            "layers": [{
                "mediaType": medium.layer_type(),
                "digest": self.blob.name(),
                "size": self.blob.size,
                "annotations": {"org.opencontainers.image.title": title},
            }],
        });
        if let Some(signature) = &self.signature {
            manifest["annotations"] = json!({SIGNATURE: signature});
        }
        manifest.to_string().into()
    }

    /// Reads no more than it needs. A layer's `urls` are never followed.
    pub(super) fn parse(manifest: &[u8], medium: Medium) -> Option<Self> {
        #[derive(Deserialize)]
        struct Manifest {
            layers: [Layer; 1],
            #[serde(default)]
            annotations: BTreeMap<String, String>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Layer {
            media_type: String,
            digest: Digest,
            size: u64,
        }

        let Manifest { layers: [Layer { media_type, digest, size }], mut annotations } =
            serde_json::from_slice(manifest).ok()?;
        (media_type == medium.layer_type())
            .then(|| Self { blob: Blob { digest, size }, signature: annotations.remove(SIGNATURE) })
    }
}
