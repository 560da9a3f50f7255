//! How every claim tool ends: with leases and a brief, or parked.

use std::{collections::HashSet, time::Duration};

use graphban_contract::{
    limits,
    work::{ClaimOutcome, ClaimTerms, Granted, Item},
};
use graphban_kernel::{
    Call, Result,
    fit::{self, Part},
};

use super::{brief, empty::Empty, lease};
use crate::items::{Stored, edit::Edit, view};

/// Room in a reply for what a tool adds to each item.
const EXTRAS_PER_ITEM: usize = 80;

/// Room in a reply for the areas that a cluster's items share with its seed.
pub fn shared_bytes(call: &Call) -> usize {
    call.reply_bytes() / 12
}

/// What each of `count` items is shortened to, as far as it can be.
fn item_bytes(call: &Call, count: usize) -> usize {
    call.reply_bytes() / 4 / count
}

/// Leases claimable items to the caller, as many of them as the reply can show. Needs the project's lock.
pub async fn claim(call: &Call, items: Vec<Stored>, terms: &ClaimTerms) -> Result<(Vec<Item>, ClaimOutcome)> {
    let share = item_bytes(call, items.len());
    let (mut claimed, mut used) = (Vec::new(), 0);
    for item in items {
        let mut edit = Edit::of(item);
        lease::grant(call, &mut edit.item, terms.lease_seconds);
        used += fit::json_bytes(&view::within(call, edit.item.clone(), share)) + EXTRAS_PER_ITEM;
        if used > call.reply_bytes() * 3 / 4 && !claimed.is_empty() {
            break;
        }
        claimed.push(edit.save(call).await?.item);
    }
    reply(call, claimed, share).await
}

/// The reply to a claim of an item that the caller holds already.
pub async fn again(call: &Call, held: Stored) -> Result<(Vec<Item>, ClaimOutcome)> {
    reply(call, vec![held], item_bytes(call, 1)).await
}

/// Commits, so that the brief is read with no lock held, and describes what the caller now holds.
async fn reply(call: &Call, held: Vec<Stored>, share: usize) -> Result<(Vec<Item>, ClaimOutcome)> {
    call.commit().await?;
    let mut seen = HashSet::new();
    let all_areas: Vec<String> =
        held.iter().flat_map(|item| &item.areas).filter(|&area| seen.insert(area)).cloned().collect();
    let mut areas = all_areas.clone();
    areas.keep_within(call.reply_bytes() / 8);

    let items: Vec<Item> = held.iter().map(|item| view::within(call, item.clone(), share)).collect();
    let used = fit::json_bytes(&items) + areas.bytes() + shared_bytes(call) + EXTRAS_PER_ITEM * items.len();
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
pub fn nothing(call: &Call, empty: Empty, terms: &ClaimTerms) -> (Vec<Item>, ClaimOutcome) {
    if let Some(seconds) = terms.wait_seconds.filter(|&seconds| seconds > 0) {
        call.park(Duration::from_secs(seconds.min(limits::WAIT_SECONDS).into()), empty.look_again_at);
    }
    (Vec::new(), ClaimOutcome::Empty(empty.why))
}
