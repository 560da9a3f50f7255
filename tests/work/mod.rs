//! Items, the queue, leases and reservations, as agents and people meet them.

mod briefs;
mod claims;
mod clusters;
mod collisions;
mod cycles;
mod deletion;
mod digest;
mod duplicates;
mod empty_claims;
mod epics;
mod evidence;
mod items;
mod leases;
mod links;
mod model;
mod moves;
mod orientation;
mod parking;
mod plans;
mod predictions;
mod random_edits;
mod ranking;
mod related;
mod review;
mod search;
mod sizes;
pub mod steps;
