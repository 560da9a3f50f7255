//! The two cookies, and the attributes that they share.

use axum::http::{HeaderMap, HeaderName, header};
use axum_extra::extract::CookieJar;
use graphban_kernel::{Kernel, tokens::Carrier};

#[derive(Clone, Copy)]
pub enum Cookie {
    Session,
    Csrf,
}

pub type SetCookie = (HeaderName, String);

impl Cookie {
    pub fn read(self, kernel: &Kernel, headers: &HeaderMap) -> Option<String> {
        let jar = CookieJar::from_headers(headers);
        jar.get(&self.name(kernel)).map(|cookie| cookie.value().to_owned()).filter(|value| !value.is_empty())
    }

    /// `value` is one of our own tokens, which need no quoting.
    pub fn set(self, kernel: &Kernel, value: &str) -> SetCookie {
        self.header(kernel, value, Carrier::Cookie.lifetime().as_secs())
    }

    pub fn clear(self, kernel: &Kernel) -> SetCookie {
        self.header(kernel, "", 0)
    }

    fn header(self, kernel: &Kernel, value: &str, seconds: u64) -> SetCookie {
        let (name, secure) = (self.name(kernel), if is_https(kernel) { "; Secure" } else { "" });
        (header::SET_COOKIE, format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))
    }

    fn name(self, kernel: &Kernel) -> String {
        // The prefix stops a neighbouring subdomain from planting one. Browsers take it only with `Secure`.
        let prefix = if is_https(kernel) { "__Host-" } else { "" };
        match self {
            Self::Session => format!("{prefix}graphban_session"),
            Self::Csrf => format!("{prefix}graphban_csrf"),
        }
    }
}

fn is_https(kernel: &Kernel) -> bool {
    kernel.settings().public_url.starts_with("https://")
}
