//! Making, reading and changing items.

pub mod comments;
pub mod create;
pub mod delete;
pub mod details;
pub mod edit;
pub mod evidence;
pub mod fields;
mod insert;
pub mod keys;
pub mod moves;
pub mod search;
pub mod store;
pub mod update;
pub mod view;

/// An item as it is stored.
pub type Stored = graphban_db::entities::item::Model;
