//! What waits on what: links, epics and the readiness that follows from them. Every change needs the project's lock.

pub mod cycles;
pub mod epics;
pub mod links;
pub mod readiness;
pub mod related;
