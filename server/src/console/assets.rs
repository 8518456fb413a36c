//! The built page, embedded in the binary.

use std::io::Write;
use std::sync::OnceLock;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

pub(super) struct Asset {
    name: &'static str,
    content_type: &'static str,
    bytes: &'static [u8],
    tag: OnceLock<String>,
    gzipped: OnceLock<Option<Vec<u8>>>,
}

macro_rules! asset {
    ($name:literal, $content_type:literal) => {
        Asset {
            name: $name,
            content_type: concat!($content_type, "; charset=utf-8"),
            bytes: include_bytes!(concat!("assets/", $name)),
            tag: OnceLock::new(),
            gzipped: OnceLock::new(),
        }
    };
}

pub(super) static PAGE: Asset = asset!("index.html", "text/html");

static FILES: [Asset; 4] = [
    asset!("app.js", "text/javascript"),
    asset!("app.css", "text/css"),
    asset!("icon.svg", "image/svg+xml"),
    asset!("licences.txt", "text/plain"),
];

pub(super) fn find(name: &str) -> Option<&'static Asset> {
    FILES.iter().find(|asset| asset.name == name)
}

impl Asset {
    pub(super) fn respond(&'static self, request: &HeaderMap) -> Response {
        let tag =
            self.tag.get_or_init(|| format!("W/\"{}\"", hex::encode(Sha256::digest(self.bytes))));
        let headers = [
            (header::CONTENT_TYPE, self.content_type),
            (header::ETAG, tag),
            // Checked at each load, so that a new binary never meets an old page.
            (header::CACHE_CONTROL, "no-cache"),
            (header::VARY, "Accept-Encoding"),
        ];
        let lists = |name, wanted: &str| {
            let values = request.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
            values.flat_map(|value| value.split(',')).any(|item| item.trim() == wanted)
        };
        if lists(header::IF_NONE_MATCH, tag) {
            return (StatusCode::NOT_MODIFIED, headers).into_response();
        }
        match lists(header::ACCEPT_ENCODING, "gzip").then(|| self.gzipped()).flatten() {
            Some(bytes) => {
                (headers, [(header::CONTENT_ENCODING, "gzip")], Body::from(bytes)).into_response()
            }
            None => (headers, Body::from(self.bytes)).into_response(),
        }
    }

    fn gzipped(&'static self) -> Option<&'static [u8]> {
        let compress = || {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(self.bytes).and_then(|()| encoder.finish()).ok()
        };
        self.gzipped.get_or_init(compress).as_deref()
    }
}
