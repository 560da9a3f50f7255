//! A module per table that is read or written row by row. Set-based work is SQL, beside the code that needs it.

pub mod agent;
pub mod comment;
pub mod item;
pub mod item_link;
pub mod ledger;
