//! Mends requests that rmcp would refuse although their meaning is plain.

use axum::http::{HeaderMap, HeaderValue, header};
use graphban_kernel::Arguments;
use serde::Deserialize;
use serde_json::Value;

/// Every reply here is JSON, so a plain HTTP client need not know that it has to accept a stream too.
pub(super) fn mend_headers(headers: &mut HeaderMap) {
    headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
}

/// The message with an object for `arguments`, if it had `null` or an object in a string.
pub(super) fn mend_arguments(message: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Call {
        params: Params,
    }
    #[derive(Deserialize)]
    struct Params {
        arguments: Option<String>,
    }

    // For a well-formed call, this gives up at the brace that opens the arguments.
    let Call { params } = serde_json::from_slice(message).ok()?;
    let arguments: Arguments = serde_json::from_str(params.arguments.as_deref().unwrap_or("{}")).ok()?;
    let mut message: Value = serde_json::from_slice(message).ok()?;
    *message.pointer_mut("/params/arguments")? = arguments.into();
    serde_json::to_vec(&message).ok()
}
