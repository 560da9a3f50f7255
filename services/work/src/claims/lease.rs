use chrono::TimeDelta;
use graphban_contract::{Time, limits, work::Status};
use graphban_db::entities::item::Builder;
use graphban_kernel::{Call, Error, Result};

use crate::items::{Stored, moves};

/// Leases a claimable item to the caller, which reserves its areas. Needs the project's lock.
pub fn grant(call: &Call, item: &mut Stored, seconds: Option<i32>) {
    moves::enter(item, Status::InProgress, call.now());
    let lease_seconds = start(call, item, seconds);
    let earlier = item.builders.0.extract_if(.., |builder| builder.id == call.caller.id()).next();
    let bounces_before = earlier.map_or(item.bounces, |builder| builder.bounces_before);
    item.builders.0.push(Builder {
        id: call.caller.id(),
        name: call.caller.name().to_owned(),
        lease_seconds,
        bounces_before,
    });
}

/// Starts the caller's lease on building or reviewing, and returns its length.
pub fn start(call: &Call, item: &mut Stored, seconds: Option<i32>) -> i32 {
    let seconds = seconds.unwrap_or(limits::DEFAULT_LEASE_SECONDS);
    (item.holder_id, item.claimed_by) = (Some(call.caller.id()), Some(call.caller.name().to_owned()));
    item.lease_seconds = Some(seconds);
    item.lease_expires_at = Some(call.now() + TimeDelta::seconds(seconds.into()));
    seconds
}

pub fn end(item: &mut Stored) {
    (item.holder_id, item.claimed_by, item.lease_seconds, item.lease_expires_at) = (None, None, None, None);
}

/// Takes an item from its holder. Work being built goes to `status`; a review goes back to waiting.
pub fn give_back(item: &mut Stored, status: Status, now: Time) {
    if item.status == Status::Review { end(item) } else { moves::enter(item, status, now) }
}

/// Fencing: once someone else has claimed an item, an agent that held it earlier must not act on what it remembers.
pub fn refuse_earlier_holder(call: &Call, item: &Stored) -> Result<()> {
    let is_under_a_claim = item.holder_id.is_some() || item.status == Status::Review;
    let Some((latest, earlier)) = item.builders.0.split_last().filter(|_| is_under_a_claim) else { return Ok(()) };
    if call.caller.is_person() || earlier.iter().all(|builder| builder.id != call.caller.id()) {
        return Ok(());
    }
    Err(Error::conflict(
        format!("your lease on {} ended, and {} has claimed it since", call.project.item_id(item.number), latest.name),
        "stop work on it, leave what you learned with add_comment, and claim something else",
    ))
}

/// Passes for the holder, whether or not the lease has lapsed.
pub fn require_holder(call: &Call, item: &Stored) -> Result<()> {
    if item.holder_id == Some(call.caller.id()) {
        return Ok(());
    }
    refuse_earlier_holder(call, item)?;
    let state = match &item.claimed_by {
        Some(holder) => format!("{holder} does"),
        None => format!("it is {}", item.status),
    };
    Err(Error::conflict(
        format!("you don't hold {}: {state}", call.project.item_id(item.number)),
        "pass the agent_id that claimed it, or take work with claim_next",
    ))
}
