//! MCP over stateless HTTP. rmcp speaks the protocol, and this endpoint puts authentication around it.

mod exchange;
mod handler;
mod leniency;
mod tools;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::post,
};
use graphban_contract::activity::Origin;
use graphban_kernel::{Credential, Kernel};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use self::{exchange::Exchange, handler::Handler};
use crate::{Build, body, failure::Failure, sender};

type Protocol = StreamableHttpService<Arc<Handler>, NeverSessionManager>;

pub(crate) fn routes(kernel: &Kernel, build: Build) -> Router<Kernel> {
    let handler = Arc::new(Handler::new(kernel.clone(), build));
    // `sender` decides on hosts and origins, for REST too, and its refusal says what to set.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .disable_allowed_origins()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(graphban_contract::limits::BODY_BYTES);
    let protocol = Arc::new(Protocol::new(move || Ok(Arc::clone(&handler)), Arc::default(), config));
    let endpoint = move |State(kernel), request| async move { serve(&kernel, &protocol, request).await };
    Router::new().route("/api/mcp", post(endpoint))
}

async fn serve(kernel: &Kernel, protocol: &Protocol, request: Request) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let body = body::read(&parts.headers, body).await?;
    let exchange = Arc::new(Exchange::new(sender::describe(kernel, &parts, Origin::Mcp)?));
    // With no credential, nothing that the message says could change the answer, so it is not parsed.
    if matches!(exchange.request.credential, Credential::Missing) || body.len() > body::LARGE_BYTES {
        kernel.identify(&exchange.request).await?;
    }

    leniency::mend_headers(&mut parts.headers);
    let body = leniency::mend_arguments(&body).unwrap_or(body);
    parts.extensions.insert(Arc::clone(&exchange));
    let response = protocol.handle(Request::from_parts(parts, Body::from(body))).await;

    exchange.require_credential(kernel).await?;
    Ok(response.into_response())
}
