//! What `serve`, `mcp` and `console` share.

use std::net::SocketAddr;

use hookwell_server::rpc::{Access, ListenError};
use tokio::net::TcpListener;
use tokio::runtime::Builder;

use crate::failure::{Failure, Result};

/// Runs a server to its end, on a runtime that `builder` makes.
pub fn block_on(builder: &mut Builder, server: impl Future<Output = Result>) -> Result {
    let runtime = builder.enable_all().build().map_err(|error| {
        Failure::refused("io", format!("cannot start the server's threads: {error}"))
    })?;
    let served = runtime.block_on(server);
    // A thread may be waiting on standard input for ever.
    runtime.shutdown_background();
    served
}

/// A listener, and the address that it got.
pub async fn bind(
    wanted: SocketAddr,
) -> std::result::Result<(TcpListener, SocketAddr), ListenError> {
    let failed = |source| ListenError::Bind { address: wanted.to_string(), source };
    let listener = TcpListener::bind(wanted).await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    Ok((listener, address))
}

/// Reads the value of `--allow-origin`.
pub fn origin(text: &str) -> std::result::Result<String, &'static str> {
    match text.split_once("://") {
        Some((_, host)) if !host.is_empty() && !host.contains('*') => Ok(text.to_owned()),
        _ => Err("name one origin with its scheme, such as https://app.example.com"),
    }
}

/// Applies `--allow-origin` and `--all-tenants`.
pub fn widened(access: Access, origins: &[String], all_tenants: bool) -> Access {
    let access = origins.iter().fold(access, Access::allow_origin);
    if all_tenants { access.all_tenants() } else { access }
}
