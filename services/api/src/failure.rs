//! Every HTTP error has one shape, whether the pipeline or the adapter refused.

use std::any::Any;

use axum::{
    Json,
    http::{HeaderValue, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use graphban_contract::{ApiError, ErrorCode};
use graphban_kernel::Error;

use crate::openapi;

pub(crate) struct Failure {
    status: StatusCode,
    error: Box<ApiError>,
}

impl Failure {
    /// A `validation` error for which HTTP has a more exact status.
    pub fn invalid(status: StatusCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { status, error: Box::new(ApiError::new(ErrorCode::Validation, message, hint)) }
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        let status = StatusCode::from_u16(error.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Self { status, error: Box::new(error) }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self.error)).into_response();
        if self.error.is_unauthenticated() {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(seconds) = self.error.retry_after_seconds {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response
    }
}

pub(crate) async fn no_such_route(uri: Uri) -> Failure {
    let message = format!("there is no route {:.200}", uri.path());
    ApiError::new(ErrorCode::NotFound, message, format!("GET {} lists the routes", openapi::PATH)).into()
}

pub(crate) async fn wrong_method(method: Method, uri: Uri) -> Failure {
    let message = format!("{:.200} does not take {:.20}", uri.path(), method.as_str());
    Failure::invalid(StatusCode::METHOD_NOT_ALLOWED, message, "use a method that this reply's Allow header lists")
}

/// The panic hook has already logged where and why.
pub(crate) fn panicked(_: Box<dyn Any + Send>) -> Response {
    Failure::from(Error::Internal(anyhow::anyhow!("the request panicked")).report("http")).into_response()
}
