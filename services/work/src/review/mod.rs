//! How work gets checked by someone who didn't build it.

pub mod claim;
mod parties;
pub mod queue;
pub mod sabotage;
pub mod verdicts;
