//! Large work is signed off only once someone other than its builders has broken it on purpose and seen a test fail.

use graphban_contract::work::{Evidence, EvidenceKind, Status};
use graphban_kernel::{Call, Error, Result};

use super::parties::Parties;
use crate::items::Stored;

const LARGE_EFFORT: i32 = 3;

/// From an item's first claim or review on, an effort that was once large stays so for the gate.
pub fn remember_effort(item: &mut Stored) {
    item.needs_sabotage |= is_large(item) && (!item.builders.0.is_empty() || item.status == Status::Review);
}

fn is_large(item: &Stored) -> bool {
    item.effort >= LARGE_EFFORT
}

/// The failures that each sabotage since the last handover caused, leaving out the builders' own.
fn failures(item: &Stored) -> impl Iterator<Item = u32> {
    let since_handover = item.evidence.0.iter().filter(|evidence| evidence.at >= item.status_since);
    let by_others = since_handover.filter(|evidence| !evidence.from_a_builder);
    let sabotages = by_others.filter(|evidence| evidence.receipt.kind == EvidenceKind::Sabotage);
    sabotages.filter_map(|evidence| evidence.receipt.tests_failed)
}

/// Whether a sign-off of this item in review would have to bring a receipt.
pub fn is_due(item: &Stored) -> bool {
    (item.needs_sabotage || is_large(item)) && failures(item).all(|failed| failed == 0)
}

/// Marks the sabotage receipts after the first `known` as a builder's, if that is who is calling.
pub async fn mark_builders_own(call: &Call, item: &mut Stored, known: usize) -> Result<()> {
    let is_sabotage = |evidence: &&mut Evidence| evidence.receipt.kind == EvidenceKind::Sabotage;
    let mut added = item.evidence.0[known..].iter_mut().filter(is_sabotage).peekable();
    if added.peek().is_some() && Parties::load(call, item.builders.0.iter()).await?.is_among(&item.builders.0) {
        added.for_each(|evidence| evidence.from_a_builder = true);
    }
    Ok(())
}

/// The receipts that came with the sign-off have been added to `item`.
pub fn require(call: &Call, item: &Stored) -> Result<()> {
    if call.caller.is_person() || !is_due(item) {
        return Ok(());
    }
    let id = call.project.item_id(item.number);
    Err(if failures(item).next().is_some() {
        Error::conflict(
            format!("no test failed when {id} was sabotaged, so its tests guard nothing"),
            "bounce it, and say which test is missing",
        )
    } else {
        Error::conflict(
            format!("{id} has had an effort of {LARGE_EFFORT} or more, so it needs a sabotage receipt"),
            "break what it claims, run its tests, and pass evidence [{kind: sabotage, claim, mutation, tests_failed}]",
        )
    })
}
