//! People, orgs, projects and keys.

mod keys;
mod members;
mod profile;
mod projects;
mod sessions;

pub use keys::*;
pub use members::*;
pub use profile::*;
pub use projects::*;
pub use sessions::*;
