//! Views of a whole project. None of them writes.

pub mod backlog;
pub mod clusters;
pub mod context;
pub mod digest;
pub mod setup;
