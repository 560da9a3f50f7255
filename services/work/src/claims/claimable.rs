//! Whether one item can be claimed by the caller.

use graphban_contract::work::{NothingToClaim, Pin, Status};
use graphban_kernel::{Call, Error, Result};

use super::empty;
use crate::{
    areas::reservations::{self, Reservations},
    items::Stored,
};

/// The only item that a delegated agent may claim.
pub fn bound_item(call: &Call) -> Option<i32> {
    call.caller.agent.as_ref()?.bound_item
}

/// Why the caller can't claim `item`, or `None` if they can.
pub fn obstacle(call: &Call, item: &Stored, reservations: &Reservations) -> Option<NothingToClaim> {
    let (id, now) = (call.project.item_id(item.number), call.now());
    let because = |reason: String| empty::because(reason, Vec::new(), None);
    if let Some(own) = bound_item(call).filter(|&own| own != item.number) {
        return Some(because(format!("your seat is for {} alone", call.project.item_id(own))));
    }
    if !item.status.is_unstarted() && !item.is_being_built() {
        let by_hand = if item.status == Status::InProgress { ", where a person put it" } else { "" };
        return Some(because(format!("{id} is {}{by_hand}", item.status)));
    }
    if item.live_holder(now).is_some() {
        let holder = item.claimed_by.clone().unwrap_or_default();
        return Some(empty::because(format!("{id} is held by {holder}"), vec![holder], item.lease_expires_at));
    }
    if !item.is_ready() {
        return Some(because(format!("{id} is waiting on dependencies or blockers")));
    }
    if item.live_pin(now).is_some_and(|agent| agent != call.caller.id()) {
        let pin = Pin { id, reserved_for: item.reserved_for.clone()?, reserved_until: item.reserved_until? };
        let reason = format!("{} is pinned to {} after a bounce", pin.id, pin.reserved_for);
        return Some(NothingToClaim { reserved: vec![pin], ..because(reason) });
    }
    let in_the_way: Vec<_> = reservations.stopping(&call.caller, &item.areas).collect();
    let frees_at = in_the_way.iter().map(|lease| lease.lease_expires_at).min()?;
    let held_by = reservations::holders(in_the_way);
    Some(empty::because(
        format!("{id} touches areas reserved by {}", empty::some_of(&held_by)),
        held_by,
        Some(frees_at),
    ))
}

/// The reservations, unless none of `items` has an area that could meet one.
pub async fn reservations_for(call: &Call, items: &[Stored]) -> Result<Reservations> {
    if items.iter().all(|item| item.areas.is_empty()) {
        Ok(Reservations::default())
    } else {
        Reservations::read(call).await
    }
}

pub async fn check(call: &Call, item: &Stored) -> Result<Option<NothingToClaim>> {
    Ok(obstacle(call, item, &reservations_for(call, std::slice::from_ref(item)).await?))
}

/// For a change of status that amounts to a claim.
pub async fn require(call: &Call, item: &Stored) -> Result<()> {
    match check(call, item).await? {
        Some(obstacle) => {
            Err(Error::conflict(obstacle.reason, "take other work with claim_next, or wait until it frees"))
        }
        None => Ok(()),
    }
}
