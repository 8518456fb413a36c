//! Logins from Docker's config, and the challenges that ask for them.

use docker_credential::{CredentialRetrievalError as Problem, DockerCredential};
use oci_client::secrets::RegistryAuth;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The user name under which a registry takes an identity token as a password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

/// How a registry wants to be logged in to. Remembering it saves a request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scheme {
    Basic,
    Bearer { realm: String, service: Option<String> },
}

impl Scheme {
    /// Reads a `WWW-Authenticate` header.
    pub(super) fn parse(challenge: &str) -> Option<Self> {
        let (scheme, mut rest) = challenge.trim().split_once(' ').unwrap_or((challenge, ""));
        if scheme.eq_ignore_ascii_case("basic") {
            return Some(Self::Basic);
        }
        let (mut realm, mut service) = (None, None);
        while let Some((name, after)) = rest.split_once('=') {
            let value;
            (value, rest) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"')?,
                None => after.split_once(',').unwrap_or((after, "")),
            };
            match name.trim_matches([',', ' ']).to_ascii_lowercase().as_str() {
                "realm" => realm = Some(value.into()),
                "service" => service = Some(value.into()),
                _ => {}
            }
        }
        Some(Self::Bearer {
            realm: realm.filter(|_| scheme.eq_ignore_ascii_case("bearer"))?,
            service,
        })
    }
}

pub(super) fn find(host: &str) -> Result<RegistryAuth> {
    let server = if matches!(host, "docker.io" | "index.docker.io") {
        "https://index.docker.io/v1/"
    } else {
        host
    };
    let problem = match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            return Ok(RegistryAuth::Basic(user, password));
        }
        Ok(DockerCredential::IdentityToken(token)) => {
            return Ok(RegistryAuth::Basic(TOKEN_USER.into(), token));
        }
        // A helper also fails when it has nothing for this host. The registry may need nothing.
        Err(
            Problem::ConfigNotFound
            | Problem::ConfigReadError
            | Problem::NoCredentialConfigured
            | Problem::HelperFailure { .. },
        ) => return Ok(RegistryAuth::Anonymous),
        Err(Problem::HelperCommunicationError) => {
            "the credential helper that Docker's config names cannot be run"
        }
        Err(Problem::MalformedHelperResponse) => "the credential helper's answer is malformed",
        Err(Problem::CredentialDecodingError | Problem::CredentialMismatchError) => {
            "its entry in Docker's config is malformed"
        }
    };
    Err(Error::Credentials { host: host.into(), problem: problem.into() })
}
