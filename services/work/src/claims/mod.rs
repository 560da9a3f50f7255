//! Taking work, holding it and giving it back.

pub mod brief;
pub mod claimable;
pub mod cluster;
mod empty;
pub mod grant;
pub mod holding;
pub mod lease;
pub mod next;
pub mod queue;
pub mod renewal;
