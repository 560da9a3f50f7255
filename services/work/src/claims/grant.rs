//! How every claim tool ends: with leases and a brief, or parked.

use std::{collections::HashSet, time::Duration};

use graphban_contract::{
    limits,
    work::{ClaimOutcome, ClaimTerms, Granted, Item, NothingToClaim},
};
use graphban_kernel::{
    Call, Result,
    fit::{self, Part},
};

use super::{brief, lease};
use crate::items::{Stored, edit::Edit, view};

/// Room in a reply for what a tool adds to each item.
const EXTRAS_PER_ITEM: usize = 150;

/// Leases claimable items to the caller. Needs the project's lock.
pub async fn claim(call: &Call, items: Vec<Stored>, terms: &ClaimTerms) -> Result<(Vec<Item>, ClaimOutcome)> {
    let mut claimed = Vec::new();
    for item in items {
        let mut edit = Edit::of(item);
        lease::grant(call, &mut edit.item, terms.lease_seconds);
        claimed.push(edit.save(call).await?.item);
    }
    reply(call, claimed).await
}

/// Commits, so that the brief is read with no lock held, and describes what the caller now holds.
pub async fn reply(call: &Call, held: Vec<Stored>) -> Result<(Vec<Item>, ClaimOutcome)> {
    call.commit().await?;
    let mut seen = HashSet::new();
    let all_areas: Vec<String> =
        held.iter().flat_map(|item| &item.areas).filter(|&area| seen.insert(area)).cloned().collect();
    let mut areas = all_areas.clone();
    areas.keep_within(call.reply_bytes() / 8);

    let share = call.reply_bytes() / 4 / held.len().max(1);
    let items: Vec<Item> = held.iter().map(|item| view::within(call, item.clone(), share)).collect();
    let used = fit::json_bytes(&items) + areas.bytes() + EXTRAS_PER_ITEM * items.len();
    let mut brief =
        brief::read(call, &held, &all_areas, limits::BRIEF_BYTES.min(call.reply_bytes().saturating_sub(used))).await;
    if areas.len() < all_areas.len() {
        brief.more.insert("areas".to_owned(), "get_item_details(id, part=areas)".to_owned());
    }
    let predicted = held.iter().any(Stored::is_predicted);
    let areas_unknown = held.iter().any(|item| item.areas.is_empty());
    Ok((items, ClaimOutcome::Granted(Granted { areas, predicted, areas_unknown, brief })))
}

/// An empty claim, which waits for work if the caller asked it to.
pub fn nothing(call: &Call, nothing: NothingToClaim, terms: &ClaimTerms) -> (Vec<Item>, ClaimOutcome) {
    if let Some(seconds) = terms.wait_seconds.filter(|&seconds| seconds > 0) {
        let frees_at = nothing.reserved.iter().map(|pin| pin.reserved_until).chain(nothing.frees_at).min();
        call.park(Duration::from_secs(seconds.min(limits::WAIT_SECONDS).into()), frees_at);
    }
    (Vec::new(), ClaimOutcome::Empty(nothing))
}
