//! Single packages to and from a registry, apart from any channel.

use hookwell_registry::{Archive, Digest, PackageId, PackageName, PackageRef, parse_version};

use crate::oci::{self, Artifact, Blob, Connection, Medium};
use crate::{Error, Fleet, Remote, Result};

const MAX_TAG_BYTES: usize = 128;

/// The start of the tags of one package. A name that a tag cannot hold goes in as its hash.
fn tag_prefix(name: &PackageName) -> String {
    let plain = name.as_str().is_ascii()
        && name.as_str().len() <= 80
        && !name.as_str().contains(['.', '_']);
    match plain {
        true => format!("{}.{}_", name.namespace(), name.short()),
        false => format!("{}_", Digest::of(name.as_str().as_bytes()).short()),
    }
}

/// As in `acme.notes_1.2.0`. A tag cannot hold `+`, and a version never holds `_`.
fn tag(id: &PackageId) -> String {
    let tag = format!("{}{}", tag_prefix(&id.name), id.version.to_string().replace('+', "_"));
    if tag.len() <= MAX_TAG_BYTES { tag } else { Digest::of(id.to_string().as_bytes()).to_string() }
}

async fn pull(connection: &Connection, remote: &Remote, reference: &str) -> Result<Archive> {
    let joint = if reference.contains(':') { '@' } else { ':' };
    let place = format!("oci://{}/{}{joint}{reference}", remote.host, remote.repository);
    let absent = || Error::NotThere {
        what: place.clone(),
        fix: "to put it there: hookwell push REMOTE --package PKG",
    };
    let artifact = connection.artifact(reference, Medium::Package).await?.ok_or_else(absent)?;
    Ok(Archive::parse(&connection.blob(&artifact.blob, Medium::Package, &place).await?)?
        .found_at(place))
}

impl Fleet {
    pub(crate) async fn upload_package(
        &self,
        connection: &Connection,
        id: &PackageId,
    ) -> Result<Blob> {
        let archive = self.registry.pack(id)?;
        let artifact = Artifact { blob: Blob::of(&archive), signature: None };
        connection.put_blob(archive, Medium::Package).await?;
        // The tag also keeps the blob from the registry's own garbage collection.
        connection
            .put_artifact(&tag(id), &artifact, Medium::Package, &Archive::file_name(id))
            .await?;
        Ok(artifact.blob)
    }

    /// Uploads one stored version and no statement, and gives the reference to install it by.
    pub fn push_package(&self, name: &str, id: &PackageId) -> Result<String> {
        let remote = self.remote(name)?;
        oci::converse(&remote, None, async |connection| self.upload_package(connection, id).await)?;
        Ok(format!("oci://{}/{}:{}", remote.host, remote.repository, tag(id)))
    }

    /// Downloads and checks the highest version in a remote that `wanted` admits.
    pub fn pull(&self, name: &str, wanted: &PackageRef) -> Result<Archive> {
        let remote = self.remote(name)?;
        let highest = async |connection: &Connection| {
            let prefix = tag_prefix(wanted.name());
            let version =
                |tag: &String| parse_version(&tag.strip_prefix(&prefix)?.replace('_', "+")).ok();
            let tags = connection.tags().await?;
            let found = tags.iter().filter_map(version).filter(|version| wanted.matches(version));
            let absent = || Error::NotThere {
                what: format!("{wanted} in {name}"),
                fix: "check its name and version",
            };
            found.max_by_key(|version| (version.pre.is_empty(), version.clone())).ok_or_else(absent)
        };
        let pulled = oci::converse(&remote, self.contact(&remote).scheme, async |connection| {
            let id = match wanted.version() {
                Some(version) => wanted.name().at(version),
                None => wanted.name().at(&highest(connection).await?),
            };
            let archive = pull(connection, &remote, &tag(&id)).await?;
            // A tag can be pointed at any package, however well that one is signed.
            let digest = *archive.digest();
            Ok(archive.holding(&id, &digest)?)
        });
        Ok(pulled?.0)
    }

    /// Downloads and checks the package at `oci://HOST/REPO:TAG` or `oci://HOST/REPO@sha256:…`.
    pub fn pull_reference(reference: &str, plain_http: bool) -> Result<Archive> {
        let is_tag = |tag: &str| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
            tag.len() <= MAX_TAG_BYTES
                && tag.starts_with(char::is_alphanumeric)
                && tag.chars().all(allowed)
        };
        let by_digest = reference
            .rsplit_once('@')
            .and_then(|(address, digest)| Some((address, digest.parse::<Digest>().ok()?)));
        let by_tag = || {
            reference
                .rsplit_once(':')
                .filter(|(_, tag)| is_tag(tag))
                .map(|(address, tag)| (address, tag.into()))
        };
        let found = by_digest
            .map(|(address, digest)| (address, format!("sha256:{digest}")))
            .or_else(by_tag);
        let rule = "write oci://HOST/REPO:TAG or oci://HOST/REPO@sha256:DIGEST";
        let (address, tag) = found.ok_or(Error::Invalid { what: "reference", rule })?;
        let remote = Remote { plain_http, ..Remote::new("reference", address)? };
        Ok(oci::converse(&remote, None, async |connection| pull(connection, &remote, &tag).await)?
            .0)
    }
}
