//! Fetching a manifest. This is the one request that does not go through `oci-client`, which reads
//! a manifest of any size, hides `Retry-After`, and asks how to log in anew in each process.

use std::time::Duration;

use hookwell_registry::Digest;
use oci_client::secrets::RegistryAuth;
use reqwest::header::{ACCEPT, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;

use super::artifact::MANIFEST;
use super::{Connection, Scheme, TRIES, pause};
use crate::{Error, Result};

/// The size that the distribution spec asks registries and clients to support.
const MAX_MANIFEST_BYTES: usize = 4 << 20;
const MAX_TOKEN_BYTES: usize = 1 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

impl Connection {
    pub(super) async fn manifest(&self, reference: &str) -> Result<Option<Vec<u8>>> {
        let (host, scheme) =
            (self.reference(reference), if self.remote.plain_http { "http" } else { "https" });
        let url = format!(
            "{scheme}://{}/v2/{}/manifests/{reference}",
            host.resolve_registry(),
            self.remote.repository
        );
        let get = async || {
            self.send(self.authorize(self.http.get(&url).header(ACCEPT, MANIFEST)).await?).await
        };
        let mut response = get().await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let challenge = response
                .headers()
                .get(WWW_AUTHENTICATE)
                .and_then(|it| Scheme::parse(it.to_str().ok()?));
            // Trying a refused password again could lock the account.
            if self.scheme.replace(challenge.clone()) != challenge {
                response = get().await?;
            }
        }
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let what =
            format!("the manifest of {}/{}:{reference}", self.remote.host, self.remote.repository);
        let bytes = self.body(response, MAX_MANIFEST_BYTES).await?;
        let bytes = bytes.ok_or_else(|| Error::TooLarge { what: what.clone(), limit: "4 MiB" })?;
        match reference.strip_prefix("sha256:").and_then(|digest| digest.parse().ok()) {
            Some(digest) if Digest::of(&bytes) != digest => {
                Err(Error::SwappedBlob { what, digest })
            }
            _ => Ok(Some(bytes)),
        }
    }

    fn with_login(&self, request: RequestBuilder) -> Result<RequestBuilder> {
        Ok(match self.login()? {
            RegistryAuth::Basic(user, password) => request.basic_auth(user, Some(password)),
            _ => request,
        })
    }

    async fn authorize(&self, request: RequestBuilder) -> Result<RequestBuilder> {
        #[derive(Deserialize)]
        struct Granted {
            token: Option<String>,
            access_token: Option<String>,
        }

        let (realm, service) = match self.scheme.borrow().clone() {
            None => return Ok(request),
            Some(Scheme::Basic) => return self.with_login(request),
            Some(Scheme::Bearer { realm, service }) => (realm, service),
        };
        let is_safe = |url: &Url| {
            url.scheme() == "https" || (self.remote.plain_http && url.scheme() == "http")
        };
        let mut url = Url::parse(&realm)
            .ok()
            .filter(is_safe)
            .ok_or_else(|| self.protocol("its token service is not at an HTTPS address"))?;
        url.query_pairs_mut()
            .append_pair("scope", &format!("repository:{}:pull", self.remote.repository))
            .extend_pairs(service.map(|service| ("service", service)));
        let reply = self
            .body(self.send(self.with_login(self.http.get(url))?).await?, MAX_TOKEN_BYTES)
            .await?;
        let granted = reply.and_then(|json| serde_json::from_slice::<Granted>(&json).ok());
        let token = granted.and_then(|it| it.token.or(it.access_token));
        Ok(request
            .bearer_auth(token.ok_or_else(|| self.protocol("its token service gave no token"))?))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        for attempt in 1..TRIES {
            let Some(request) = request.try_clone() else { break };
            let response = request.send().await.map_err(|error| self.failed(error))?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                return Ok(response);
            }
            match retry_after(&response).unwrap_or(pause(attempt)) {
                wait if wait > LONGEST_WAIT => return Ok(response),
                wait => tokio::time::sleep(wait).await,
            }
        }
        request.send().await.map_err(|error| self.failed(error))
    }

    /// The body of a good reply, or `None` as soon as it passes `most` bytes.
    async fn body(&self, mut response: Response, most: usize) -> Result<Option<Vec<u8>>> {
        if !response.status().is_success() {
            return Err(self.refused(response.status().as_u16()));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failed(error))? {
            if bytes.len() + chunk.len() > most {
                return Ok(None);
            }
            bytes.extend(chunk);
        }
        Ok(Some(bytes))
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    value.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let until = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(until.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    })
}
