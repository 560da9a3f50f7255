//! Liveness and readiness. Liveness asks nothing of Postgres, so an outage there restarts no pod.

use axum::{Json, Router, extract::State, http::StatusCode, routing::get};
use graphban_contract::{ApiError, ErrorCode};
use graphban_kernel::Kernel;
use serde_json::{Value, json};

use crate::Build;

pub(crate) fn routes(build: Build) -> Router<Kernel> {
    Router::new()
        .route("/health", get(move || async move { with_build(json!({}), build) }))
        .route("/ready", get(move |State(kernel)| ready(kernel, build)))
}

async fn ready(kernel: Kernel, build: Build) -> (StatusCode, Json<Value>) {
    if kernel.is_ready().await {
        return (StatusCode::OK, with_build(json!({}), build));
    }
    let error = ApiError::new(
        ErrorCode::Unavailable,
        "the server is stopping, or Postgres is out of reach or lacks this release's schema",
        "retry in a few seconds",
    );
    (StatusCode::SERVICE_UNAVAILABLE, with_build(json!(error), build))
}

fn with_build(mut body: Value, build: Build) -> Json<Value> {
    body["version"] = build.version.into();
    body["commit"] = build.commit.into();
    Json(body)
}
