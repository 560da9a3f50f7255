//! Telling our own forms from another site's. A form must pass both tests.

use axum::http::{HeaderMap, header};
use subtle::ConstantTimeEq;

use crate::form::Form;

/// Whether the browser says nothing of another origin. A token alone would not do: cookies are shared between ports.
pub fn is_from_this_site(headers: &HeaderMap, public_url: &str) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin" || site == "none";
    }
    // Browsers send that header only over HTTPS and to loopback addresses.
    let Some(origin) = headers.get(header::ORIGIN) else { return true };
    let origin = origin.to_str().unwrap_or_default();
    let asked_for = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    origin == public_url || origin.split_once("://").is_some_and(|(_, host)| Some(host) == asked_for)
}

/// Whether the form repeats the cookie's token, which another site can't read.
pub fn has_token(form: &Form, token: &str) -> bool {
    form.get("csrf").as_bytes().ct_eq(token.as_bytes()).into()
}
