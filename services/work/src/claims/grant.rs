//! How every claim tool ends: with leases and a brief, or parked.

use std::{collections::HashSet, time::Duration};

use graphban_contract::{
    Time, limits,
    work::{Brief, ClaimOutcome, ClaimTerms, Granted, Item},
};
use graphban_kernel::{
    Call, Note, NoteKind, Park, Queue, Result,
    fit::{self, Part},
};
use uuid::Uuid;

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
    call.reply_bytes() / 4 / count.max(1)
}

/// Leases claimable items to the caller, as many of them as a reply can show. One that it holds already stays as it
/// is. Needs the project's lock.
pub async fn lease_all(call: &Call, items: Vec<Stored>, seconds: Option<i32>) -> Result<Vec<Stored>> {
    let (count, mut held, mut used) = (items.len(), Vec::new(), 0);
    for item in items {
        let mut edit = Edit::of(item);
        if edit.item.live_holder(call.now()).is_none() {
            lease::grant(call, &mut edit.item, seconds);
        }
        if count > 1 {
            used += fit::json_bytes(&view::within(call, edit.item.clone(), item_bytes(call, count))) + EXTRAS_PER_ITEM;
        }
        if used > call.reply_bytes() * 2 / 3 && !held.is_empty() {
            break;
        }
        held.push(edit.save(call).await?.item);
    }
    Ok(held)
}

pub async fn claim(call: &Call, items: Vec<Stored>, terms: &ClaimTerms) -> Result<(Vec<Item>, ClaimOutcome)> {
    let held = lease_all(call, items, terms.lease_seconds).await?;
    let (items, granted) = commit_and_describe(call, &held).await?;
    Ok((items, ClaimOutcome::Granted(granted)))
}

/// Reads the brief after the commit, with no lock held. A failure then must not look like a failed claim.
pub async fn commit_and_describe(call: &Call, held: &[Stored]) -> Result<(Vec<Item>, Granted)> {
    call.commit().await?;
    let brief = match brief::read(call, held).await {
        Ok(brief) => brief,
        Err(error) => {
            error.report("brief");
            call.tx.roll_back().await;
            brief::unread()
        }
    };
    Ok(describe(call, held, brief))
}

/// Fits what the caller now holds, and its brief, into one reply.
pub fn describe(call: &Call, held: &[Stored], brief: Brief) -> (Vec<Item>, Granted) {
    let mut areas = areas_of(held);
    let is_cut = areas.len() > areas.keep_within(call.reply_bytes() / 8);
    let share = item_bytes(call, held.len());
    let items: Vec<Item> = held.iter().map(|item| view::within(call, item.clone(), share)).collect();
    let used = fit::json_bytes(&items) + areas.bytes() + shared_bytes(call) + EXTRAS_PER_ITEM * items.len();
    let mut brief = brief::shorten(brief, limits::BRIEF_BYTES.min(call.reply_bytes().saturating_sub(used)));
    if is_cut {
        brief.more.insert("areas".to_owned(), "get_item_details(id, part=areas)".to_owned());
    }
    let predicted = held.iter().any(Stored::is_predicted);
    let areas_unknown = held.iter().any(|item| item.areas.is_empty());
    (items, Granted { areas, predicted, areas_unknown, brief })
}

pub fn areas_of(items: &[Stored]) -> Vec<String> {
    let mut seen = HashSet::new();
    items.iter().flat_map(|item| &item.areas).filter(|&area| seen.insert(area)).cloned().collect()
}

pub fn nothing(call: &Call, empty: Empty, terms: &ClaimTerms) -> (Vec<Item>, ClaimOutcome) {
    wait_if_asked(call, Queue::Build, terms, &empty.why.reason, empty.look_again_at, empty.for_all_but);
    (Vec::new(), ClaimOutcome::Empty(empty.why))
}

/// Ends any empty claim. The reason is kept with presence, so that a person can see why the agent is idle.
pub fn wait_if_asked(
    call: &Call,
    queue: Queue,
    terms: &ClaimTerms,
    reason: &str,
    frees_at: Option<Time>,
    empty_for_all_but: Option<HashSet<Uuid>>,
) {
    let note = Note { tool: "claim".to_owned(), code: None, text: reason.to_owned(), at: call.now() };
    call.kernel.presence().add_note(call.project.id, call.caller.id(), NoteKind::EmptyClaim, note);
    if let Some(seconds) = terms.wait_seconds.filter(|&seconds| seconds > 0) {
        let patience = Duration::from_secs(seconds.min(limits::WAIT_SECONDS).into());
        call.park(Park { queue, patience, frees_at, empty_for_all_but });
    }
}
