//! Streamable HTTP, behind the same tokens and `Origin` check as JSON-RPC.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::handler::Handler;
use super::{ConnectionError, MAX_MESSAGE_BYTES, Server};
use crate::rpc::{Access, Role};

impl Server {
    /// Serves `/mcp` to the callers that `access` lets in, if their role is at least `runtime`.
    pub async fn serve_http(
        &self,
        listener: TcpListener,
        access: Access,
    ) -> Result<(), ConnectionError> {
        axum::serve(listener, self.router(access))
            .await
            .map_err(|error| ConnectionError(error.into()))
    }

    fn router(&self, access: Access) -> Router {
        // A page that rebinds a name to this server has no token, and an `Origin` that is refused.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
            .with_cancellation_token(self.0.stopping.child_token());
        let server = self.clone();
        let handler = move || Ok(Handler { server: server.clone(), principal: None });
        let service =
            StreamableHttpService::new(handler, Arc::new(LocalSessionManager::default()), config);
        Router::new()
            .route_service("/mcp", service)
            .route_layer(middleware::from_fn_with_state(access, admit))
    }
}

async fn admit(State(access): State<Access>, mut request: Request, next: Next) -> Response {
    match access.check(request.headers()) {
        Err(refusal) => refusal.into_response(),
        Ok(principal) if principal.role() < Role::Runtime => {
            let message = "MCP calls are logged, so the token needs the role runtime\n";
            (StatusCode::FORBIDDEN, message).into_response()
        }
        Ok(principal) => {
            request.extensions_mut().insert(principal);
            next.run(request).await
        }
    }
}
