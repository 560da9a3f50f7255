use graphban_contract::{
    limits,
    work::{Evidence, EvidenceKind, Receipt},
};
use graphban_kernel::{Call, Error, Result};

use super::{Stored, view};

/// Adds receipts to an item. They are never changed or removed.
pub fn add(call: &Call, item: &mut Stored, receipts: Vec<Receipt>) -> Result<()> {
    if item.evidence.0.len() + receipts.len() > limits::RECEIPTS_PER_ITEM {
        let problem = format!("would give the item more than {} receipts", limits::RECEIPTS_PER_ITEM);
        return Err(Error::validation("evidence", problem, "put further notes in a comment"));
    }
    for (index, receipt) in receipts.into_iter().enumerate() {
        let field = format!("evidence[{index}]");
        view::check_entry(&field, &receipt)?;
        if let Some(needed) = missing(&receipt) {
            let problem = format!("is a {} receipt without {needed}", receipt.kind);
            return Err(Error::validation(&field, problem, format!("add {needed}")));
        }
        item.evidence.0.push(Evidence {
            receipt,
            by: call.caller.name().to_owned(),
            at: call.now(),
            from_a_builder: false,
        });
    }
    Ok(())
}

fn missing(receipt: &Receipt) -> Option<&'static str> {
    let has = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.trim().is_empty());
    let (is_complete, needed) = match receipt.kind {
        EvidenceKind::Sabotage => (
            has(&receipt.claim) && has(&receipt.mutation) && receipt.tests_failed.is_some(),
            "all of claim, mutation and tests_failed",
        ),
        _ => (has(&receipt.detail) || has(&receipt.url), "a detail or a url"),
    };
    (!is_complete).then_some(needed)
}
