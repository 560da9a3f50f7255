//! The areas of items: which are reserved, which are guessed, and which came to collide.

pub mod collisions;
pub mod prediction;
pub mod reservations;
