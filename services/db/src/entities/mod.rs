//! A module per table that is read or written row by row. Set-based work is SQL, beside the code that needs it.

pub mod agent;
pub mod api_key;
pub mod comment;
pub mod invitation;
pub mod item;
pub mod item_link;
pub mod ledger;
pub mod org_member;
pub mod person;
pub mod project;
pub mod seat;
pub mod session;
