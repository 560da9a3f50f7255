//! Large work is signed off only once someone other than its builders has broken it on purpose and seen a test fail.

use graphban_contract::work::EvidenceKind;
use graphban_kernel::{Call, Error, Result};

use crate::items::Stored;

const LARGE_EFFORT: i32 = 3;

pub fn is_large(item: &Stored) -> bool {
    item.effort >= LARGE_EFFORT
}

/// The failures that each sabotage since the last handover caused, leaving out the builders' own.
fn failures(item: &Stored) -> impl Iterator<Item = u32> {
    let since_handover = item.evidence.0.iter().filter(|evidence| evidence.at >= item.status_since);
    let by_others = since_handover.filter(|evidence| item.builders.0.iter().all(|builder| builder.name != evidence.by));
    let sabotages = by_others.filter(|evidence| evidence.receipt.kind == EvidenceKind::Sabotage);
    sabotages.filter_map(|evidence| evidence.receipt.tests_failed)
}

/// Whether a sign-off of this item in review would have to bring a receipt.
pub fn is_due(item: &Stored) -> bool {
    (item.needs_sabotage || is_large(item)) && failures(item).all(|failed| failed == 0)
}

/// `brought` is how many of the item's last receipts came with this sign-off.
pub fn require(call: &Call, item: &Stored, brought: usize) -> Result<()> {
    // Keys' names need not be unique, so the caller's own receipts are known by position and not by name.
    let own = item.evidence.0.iter().rev().take(brought).map(|evidence| &evidence.receipt);
    let mut own = own
        .filter(|receipt| receipt.kind == EvidenceKind::Sabotage)
        .filter_map(|receipt| receipt.tests_failed)
        .peekable();
    let was_tried = own.peek().is_some() || failures(item).next().is_some();
    if call.caller.is_person() || !is_due(item) || own.any(|failed| failed > 0) {
        return Ok(());
    }
    let id = call.project.item_id(item.number);
    Err(if was_tried {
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
