//! Changes of status: who may make which, and what each does to the lease and the review.

use graphban_contract::{
    Role, Time,
    work::{Independence, Status},
};
use graphban_db::sql;
use graphban_kernel::{Call, Error, Result};

use super::Stored;
use crate::claims::{claimable, lease};

/// Puts the item in `status`, and clears what doesn't hold there. Entering `in_progress` by a claim is `lease::grant`.
pub fn enter(item: &mut Stored, status: Status, now: Time) {
    (item.status, item.status_since) = (status, now);
    (item.holder_id, item.claimed_by, item.lease_expires_at) = (None, None, None);
    (item.reviewed_by, item.independence) = (None, None);
    // Any agent may move unstarted work, so such a move must not lift a pin.
    if !status.is_unstarted() {
        (item.reserved_for_id, item.reserved_for, item.reserved_until) = (None, None, None);
    }
    if status == Status::Done {
        item.bounce_reason = None;
    }
}

/// Moves the item as the caller asks, if they may.
pub async fn request(call: &Call, item: &mut Stored, to: Status) -> Result<()> {
    if call.caller.is_person() {
        by_person(call, item, to);
        Ok(())
    } else {
        by_agent(call, item, to).await
    }
}

fn by_person(call: &Call, item: &mut Stored, to: Status) {
    if to == item.status {
        return;
    }
    if matches!(to, Status::Review | Status::Done) && item.claimed_by.is_some() {
        item.built_by.clone_from(&item.claimed_by);
    }
    enter(item, to, call.now());
    if to == Status::Done {
        item.reviewed_by = Some(call.caller.handle.clone());
        item.independence = Some(Independence::Human);
    }
}

async fn by_agent(call: &Call, item: &mut Stored, to: Status) -> Result<()> {
    let (caller, from, id) = (&call.caller, item.status, call.project.item_id(item.number));
    let is_holder = item.holder_id == Some(caller.id());
    match to {
        Status::Done => return Err(needs_acceptance(call, item).await?),
        Status::InProgress if item.live_holder(call.now()) == Some(caller.id()) => {}
        Status::InProgress => {
            caller.require_role(&[Role::Worker], "claiming")?;
            if from == Status::Review && item.last_builder().is_some_and(|builder| builder.id == caller.id()) {
                enter(item, Status::Next, call.now());
            }
            claimable::require(call, item).await?;
            lease::grant(call, item, None);
        }
        Status::Review => {
            if !is_holder {
                caller.require_role(&[Role::Worker], "handing work over")?;
                claimable::require(call, item).await?;
                lease::grant(call, item, None);
            }
            enter(item, to, call.now());
            item.built_by = Some(caller.name().to_owned());
        }
        _ if to == from => {}
        _ if to == Status::Cancelled || from.is_closed() => {
            caller.require_role(&[Role::Planner], "cancelling or reopening")?;
            enter(item, to, call.now());
        }
        _ if is_holder || from.is_unstarted() => enter(item, to, call.now()),
        _ if from == Status::Review => {
            return Err(Error::conflict(
                format!("{id} is in review, and only a bounce moves it to {to}"),
                "its last builder can take it back with status in_progress",
            ));
        }
        _ => {
            return Err(Error::conflict(
                format!("{id} is in progress, and you don't hold it"),
                "claim it first with claim_next(id), or ask a person to move it",
            ));
        }
    }
    Ok(())
}

async fn needs_acceptance(call: &Call, item: &Stored) -> Result<Error> {
    let org: String = call.tx.value(sql!("SELECT slug FROM orgs")).await?;
    let page = call.link(&format!("/o/{org}/items/{}", call.project.item_id(item.number)));
    let first = if item.status == Status::Review { "" } else { "set status to review, and " };
    Ok(Error::unauthorized("an agent can't mark work done", format!("{first}ask a person to accept it at {page}")))
}
