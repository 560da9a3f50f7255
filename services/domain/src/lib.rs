//! Graphban's pure rules. Nothing here does I/O, reads a clock or knows another Graphban crate.

pub mod allocation;
pub mod areas;
pub mod independence;
pub mod markdown;
pub mod titles;
pub mod waiting;
