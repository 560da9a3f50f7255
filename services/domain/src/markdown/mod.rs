//! Reading parts out of users' markdown, and writing users' text into ours.

mod acceptance;
mod inline;
mod outline;

pub use acceptance::acceptance;
pub use inline::inline;
