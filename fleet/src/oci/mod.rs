//! Talking to one repository of an OCI registry, which is trusted with nothing.

mod artifact;
mod login;
mod manifests;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use futures_util::StreamExt;
use hookwell_journal::text::excerpt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{DigestError, OciDistributionError as OciError, OciErrorCode};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use reqwest::header::HeaderValue;

pub(crate) use artifact::{Artifact, Blob, Medium};
pub(crate) use login::Scheme;

use crate::{Error, Remote, Result};

/// How many packages are in transit at a time.
pub(crate) const AT_ONCE: usize = 4;
const TRIES: u32 = 5;
const TAGS_IN_A_PAGE: usize = 1000;
const MAX_TAGS: usize = 1_000_000;
const CONNECTING: Duration = Duration::from_secs(10);
/// For a manifest or a token; a blob may be large, and gets [`TRANSFERRING`].
const ANSWERING: Duration = Duration::from_secs(30);
const TRANSFERRING: Duration = Duration::from_secs(900);
const USER_AGENT: &str = concat!("hookwell/", env!("CARGO_PKG_VERSION"));

fn pause(attempt: u32) -> Duration {
    Duration::from_millis(250 << attempt)
}

/// Our own types have only text for keys, so this cannot fail.
pub(crate) fn json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

/// Runs `work` on a thread and runtime of its own, so that the caller may be inside another
/// runtime. Also gives how the registry wanted to be logged in to.
pub(crate) fn converse<T: Send>(
    remote: &Remote,
    scheme: Option<Scheme>,
    work: impl AsyncFnOnce(&Connection) -> Result<T> + Send,
) -> Result<(T, Option<Scheme>)> {
    let cannot_start = || Error::io("start a thread for", remote.name.as_ref());
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(cannot_start())?;
        let connection = Connection::new(remote, scheme)?;
        Ok((runtime.block_on(work(&connection))?, connection.scheme.take()))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, run).map_err(cannot_start())?;
        // `oci-client` panics on some malformed replies.
        thread.join().map_err(|_| Error::Protocol {
            host: remote.host.clone(),
            problem: "its reply is malformed".into(),
        })?
    })
}

pub(crate) struct Connection {
    remote: Remote,
    http: reqwest::Client,
    scheme: RefCell<Option<Scheme>>,
    /// Found on first use, since a credential helper is a process.
    login: OnceCell<RegistryAuth>,
    /// Made on first use: most polls need only a manifest.
    client: OnceCell<Client>,
    has_config: OnceCell<()>,
}

impl Connection {
    fn new(remote: &Remote, scheme: Option<Scheme>) -> Result<Self> {
        // An error means that another part of the program has installed one.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but needs no CMake to build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().user_agent(USER_AGENT).https_only(!remote.plain_http);
        let http = http.connect_timeout(CONNECTING).timeout(ANSWERING).build();
        let http = http.map_err(|error| unreachable(remote, &error))?;
        let (login, client, has_config) = Default::default();
        Ok(Self { remote: remote.clone(), http, scheme: scheme.into(), login, client, has_config })
    }

    fn reference(&self, tag: &str) -> Reference {
        Reference::with_tag(self.remote.host.clone(), self.remote.repository.clone(), tag.into())
    }

    fn login(&self) -> Result<&RegistryAuth> {
        match self.login.get() {
            Some(login) => Ok(login),
            None => login::find(&self.remote.host).map(|login| self.login.get_or_init(|| login)),
        }
    }

    async fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let config = ClientConfig {
            protocol: if self.remote.plain_http {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            use_monolithic_push: true,
            connect_timeout: Some(CONNECTING),
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|error| self.translate(error))?;
        // A login that cannot be read matters, and is reported, only if the registry asks for one.
        let login = self.login().unwrap_or(&RegistryAuth::Anonymous);
        client.store_auth_if_needed(self.reference("").resolve_registry(), login).await;
        Ok(self.client.get_or_init(|| client))
    }

    /// Runs one call of the library, again after a pause while the registry limits us.
    async fn call<T>(
        &self,
        call: impl AsyncFn(&Client, &Reference) -> Result<T, OciError>,
        tag: &str,
    ) -> Result<T> {
        let (client, reference) = (self.client().await?, self.reference(tag));
        let mut attempt = 1;
        loop {
            let result = tokio::time::timeout(TRANSFERRING, call(client, &reference)).await;
            match result
                .map_err(|elapsed| unreachable(&self.remote, &elapsed))?
                .map_err(|error| self.translate(error))
            {
                Err(Error::RateLimited { .. }) if attempt < TRIES => {
                    tokio::time::sleep(pause(attempt)).await
                }
                result => return result,
            }
            attempt += 1;
        }
    }

    pub async fn artifact(&self, reference: &str, medium: Medium) -> Result<Option<Artifact>> {
        let what = || format!("{}/{}:{reference}", self.remote.host, self.remote.repository);
        let parse = |bytes: Vec<u8>| {
            Artifact::parse(&bytes, medium)
                .ok_or_else(|| Error::OtherArtifact { what: what(), expected: medium.noun() })
        };
        self.manifest(reference).await?.map(parse).transpose()
    }

    /// Exactly the bytes that `blob` names. No more than its size is read.
    pub async fn blob(&self, blob: &Blob, medium: Medium, what: &impl Display) -> Result<Vec<u8>> {
        let (most, limit) = medium.limit();
        if blob.size > most {
            return Err(Error::TooLarge { what: what.to_string(), limit });
        }
        let download = async |client: &Client, reference: &Reference| {
            let mut chunks = client.pull_blob_stream(reference, blob.name().as_str()).await?.stream;
            let mut bytes = Vec::new();
            while bytes.len() as u64 <= blob.size {
                match tokio::time::timeout(ANSWERING, chunks.next())
                    .await
                    .map_err(std::io::Error::from)?
                {
                    Some(Ok(chunk)) => bytes.extend(chunk),
                    Some(Err(error))
                        if !error.get_ref().is_some_and(|it| it.is::<DigestError>()) =>
                    {
                        return Err(error.into());
                    }
                    _ => break,
                }
            }
            Ok(bytes)
        };
        match self.call(download, "").await {
            Ok(bytes) if blob.is(&bytes) => Ok(bytes),
            Ok(_) => Err(Error::SwappedBlob { what: what.to_string(), digest: blob.digest }),
            Err(Error::NotThere { .. }) => Err(Error::NotThere {
                what: format!("the blob of {what}"),
                fix: "to upload it again: hookwell push REMOTE --force",
            }),
            Err(error) => Err(error),
        }
    }

    pub async fn put_blob(&self, bytes: Vec<u8>, medium: Medium) -> Result<()> {
        let (blob, (most, limit)) = (Blob::of(&bytes), medium.limit());
        if blob.size > most {
            return Err(Error::TooLarge { what: format!("the {}", medium.noun()), limit });
        }
        let upload = async |client: &Client, reference: &Reference| {
            if !client.blob_exists(reference, &blob.name()).await? {
                client.push_blob(reference, bytes.clone(), &blob.name()).await?;
            }
            Ok(())
        };
        self.call(upload, "").await
    }

    pub async fn put_artifact(
        &self,
        tag: &str,
        artifact: &Artifact,
        medium: Medium,
        title: &str,
    ) -> Result<()> {
        if self.has_config.get().is_none() {
            self.put_blob(artifact::EMPTY_CONFIG.to_vec(), medium).await?;
            self.has_config.get_or_init(|| ());
        }
        let put = async |client: &Client, reference: &Reference| {
            let media_type = HeaderValue::from_static(artifact::MANIFEST);
            client
                .push_manifest_raw(reference, artifact.manifest(medium, title), media_type)
                .await
                .map(drop)
        };
        self.call(put, tag).await
    }

    /// Every tag. A registry may make its pages shorter than we ask, so only a page with nothing
    /// new ends the list.
    pub async fn tags(&self) -> Result<BTreeSet<String>> {
        let (mut tags, mut last) = (BTreeSet::new(), None);
        while tags.len() <= MAX_TAGS {
            let list = async |client: &Client, reference: &Reference| {
                // The login that `client` was given stands; this argument is only for one that has none.
                client
                    .list_tags(
                        reference,
                        &RegistryAuth::Anonymous,
                        Some(TAGS_IN_A_PAGE),
                        last.as_deref(),
                    )
                    .await
            };
            let page = match self.call(list, "").await {
                Err(Error::NotThere { .. }) => return Ok(tags),
                page => page?.tags,
            };
            let known = tags.len();
            last = page.last().cloned();
            tags.extend(page);
            if tags.len() == known {
                return Ok(tags);
            }
        }
        Err(Error::TooLarge {
            what: format!("the list of tags at {}", self.remote),
            limit: "1,000,000",
        })
    }

    fn protocol(&self, problem: impl Into<String>) -> Error {
        Error::Protocol { host: self.remote.host.clone(), problem: problem.into() }
    }

    fn failed(&self, error: reqwest::Error) -> Error {
        match error.status() {
            Some(status) => self.refused(status.as_u16()),
            None => unreachable(&self.remote, &error.without_url()),
        }
    }

    fn refused(&self, status: u16) -> Error {
        let Remote { host, repository, .. } = self.remote.clone();
        match (status, self.login()) {
            (401 | 403, Ok(RegistryAuth::Basic(user, _))) => {
                Error::WrongLogin { host, user: user.clone(), repository }
            }
            (401 | 403, Ok(_)) => Error::NoLogin { host },
            (401 | 403, Err(unreadable)) => unreadable,
            (404, _) => {
                Error::NotThere { what: format!("{host}/{repository}"), fix: "check the address" }
            }
            (429, _) => Error::RateLimited { host },
            (500.., _) => unreachable(
                &self.remote,
                &std::io::Error::other(format!("it answered with status {status}")),
            ),
            _ => self.protocol(format!("it answered with status {status}")),
        }
    }

    /// What a server wrote is left out: it could repeat our login.
    fn translate(&self, error: OciError) -> Error {
        match error {
            OciError::RequestError(error) => self.failed(error),
            OciError::IoError(error) => unreachable(&self.remote, &error),
            OciError::UnauthorizedError { .. } | OciError::AuthenticationFailure(_) => {
                self.refused(401)
            }
            OciError::ServerError { code, .. } => self.refused(code),
            OciError::RegistryError { envelope, .. } => {
                self.refused(match envelope.errors.first().map(|it| &it.code) {
                    Some(OciErrorCode::Unauthorized | OciErrorCode::Denied) => 403,
                    Some(
                        OciErrorCode::BlobUnknown
                        | OciErrorCode::NameUnknown
                        | OciErrorCode::NotFound,
                    ) => 404,
                    Some(OciErrorCode::Toomanyrequests) => 429,
                    _ => 400,
                })
            }
            _ => self.protocol("its reply breaks the distribution specification"),
        }
    }
}

fn unreachable(remote: &Remote, error: &(dyn std::error::Error + 'static)) -> Error {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let scheme = if remote.plain_http { "HTTP" } else { "HTTPS (for HTTP, use --plain-http)" };
    Error::Unreachable {
        host: remote.host.clone(),
        scheme,
        cause: excerpt(&root.to_string(), 200),
        goes_on: String::new(),
    }
}
