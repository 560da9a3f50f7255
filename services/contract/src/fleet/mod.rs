//! Agents, their roles and seats, and delegation.

mod agents;
mod allocation;
mod attempts;
mod policy;
mod seats;

pub use agents::*;
pub use allocation::*;
pub use attempts::*;
pub use policy::*;
pub use seats::*;
