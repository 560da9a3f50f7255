//! The MCP and REST adapters.
//!
//! They hold no rule and no query. Tools, routes, the OpenAPI document and the reference all come from walking the
//! registry, and every call goes to [`Kernel::call`].

mod body;
mod failure;
mod health;
mod mcp;
mod openapi;
mod reference;
mod rest;
mod schema;
mod sender;

use axum::{
    Router,
    http::{HeaderValue, header},
    routing::any,
};
use graphban_kernel::Kernel;
use tower::ServiceBuilder;
use tower_http::{catch_panic::CatchPanicLayer, set_header::SetResponseHeaderLayer};

pub use crate::reference::tool_reference;

/// Which release is running.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub version: &'static str,
    pub commit: &'static str,
}

/// Everything under `/api`, with `/health` and `/ready`. It has no fallback, so it merges with a router that has one.
///
/// Serve it with `ConnectInfo<SocketAddr>`, or calls carry no address to throttle by.
pub fn router(kernel: Kernel, build: Build) -> Router {
    let always = |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    let every_reply = ServiceBuilder::new()
        .layer(always(header::CACHE_CONTROL, "no-store"))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(CatchPanicLayer::custom(failure::panicked));
    Router::new()
        .merge(mcp::routes(&kernel, build))
        .merge(rest::routes(kernel.registry()))
        .merge(openapi::routes(kernel.registry(), build))
        .merge(health::routes(build))
        .method_not_allowed_fallback(failure::wrong_method)
        .route("/api", any(failure::no_such_route))
        .route("/api/", any(failure::no_such_route))
        .route("/api/{*unknown}", any(failure::no_such_route))
        .route_layer(every_reply)
        .with_state(kernel)
}
