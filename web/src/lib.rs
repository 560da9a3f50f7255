//! The web app. Pages call operations through the kernel, and hold no rule and no query.

mod headers;

use axum::{Router, http::StatusCode, middleware};
use graphban_kernel::Kernel;

/// Every page and asset, and the fallback for unknown addresses. Serve it with `ConnectInfo<SocketAddr>`.
pub fn router(kernel: Kernel) -> Router {
    Router::new().fallback(StatusCode::NOT_FOUND).layer(middleware::map_response(headers::secure)).with_state(kernel)
}
