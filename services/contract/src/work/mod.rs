//! Items, links, the queue and leases.

mod brief;
mod claims;
mod comments;
mod editing;
mod item;
mod links;
mod orientation;
mod reading;
mod review;

pub use brief::*;
pub use claims::*;
pub use comments::*;
pub use editing::*;
pub use item::*;
pub use links::*;
pub use orientation::*;
pub use reading::*;
pub use review::*;
