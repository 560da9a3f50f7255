//! Making, reading and changing items.

pub mod bounce;
pub mod comments;
pub mod create;
pub mod delete;
pub mod details;
pub mod edit;
mod evidence;
mod fields;
mod insert;
pub mod keys;
pub mod moves;
pub mod search;
pub mod store;
pub mod update;
pub mod view;

/// An item as it is stored.
pub type Stored = graphban_db::entities::item::Model;
