//! Changes of status: who may make which, and what each does to the lease and the review.

use graphban_contract::{
    ItemId, Role, Time,
    work::{Independence, Status},
};
use graphban_kernel::{Call, Error, Result};

use super::Stored;
use crate::{
    claims::{claimable, lease},
    review::verdicts,
};

/// Puts the item in `status`, and clears what doesn't hold there. Entering `in_progress` by a claim is `lease::grant`.
pub fn enter(item: &mut Stored, status: Status, now: Time) {
    (item.status, item.status_since) = (status, now);
    lease::end(item);
    (item.reviewed_by, item.independence) = (None, None);
    // Any agent may move unstarted work, so such a move must not lift a pin.
    if !status.is_unstarted() {
        unpin(item);
    }
    if status == Status::Done {
        item.bounce_reason = None;
    }
}

pub fn unpin(item: &mut Stored) {
    (item.reserved_for_id, item.reserved_for, item.reserved_until) = (None, None, None);
}

/// The role gate on a status. Like every role gate, it comes before the item is looked for.
pub async fn require_role(call: &Call, id: &ItemId, to: Status) -> Result<()> {
    let caller = &call.caller;
    match to {
        Status::InProgress => caller.require_role(&[Role::Worker], "claiming"),
        // A holder may always hand over, and only one on a shared key can hold work without having the role now.
        Status::Review if caller.agent.is_some() || !caller.ceiling().contains(&Role::Worker) => {
            caller.require_role(&[Role::Worker], "handing work over")
        }
        Status::Done => match caller.require_role(&[Role::Reviewer], "marking work done") {
            Err(refusal) => Err(verdicts::or_ask_a_person(call, id, refusal).await),
            passed => passed,
        },
        Status::Cancelled => caller.require_role(&[Role::Planner], "cancelling"),
        _ => Ok(()),
    }
}

/// Moves the item as the caller asks, if they may. [`require_role`] has passed.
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
    if matches!(to, Status::Review | Status::Done) && item.is_being_built() {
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
    let is_holder = item.is_being_built() && item.holder_id == Some(caller.id());
    match to {
        Status::Done => verdicts::finish(call, item).await?,
        Status::InProgress if is_holder && item.live_holder(call.now()).is_some() => {}
        Status::InProgress => {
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
            caller.require_role(&[Role::Planner], "reopening")?;
            enter(item, to, call.now());
        }
        _ if is_holder || from.is_unstarted() => enter(item, to, call.now()),
        _ if from == Status::Review => {
            return Err(Error::conflict(
                format!("{id} is in review, and only a bounce moves it to {to}"),
                "a reviewer can bounce it, and its last builder can take it back with status in_progress",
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
