//! Taking work, holding it and giving it back.

mod brief;
pub mod claimable;
pub mod cluster;
mod empty;
mod grant;
pub mod holding;
pub mod lease;
pub mod next;
mod queue;
pub mod renewal;
