//! Leases on reviews, so that racing reviewers get different items.

use std::collections::HashSet;

use graphban_contract::{
    ItemId, Role, Time,
    work::{ClaimReview, ClaimedReview, Status},
};
use graphban_db::{entities::item::Builders, sql};
use graphban_kernel::{Call, Queue, Result};
use sea_orm::FromQueryResult;

use super::{
    parties::{Parties, Tied},
    sabotage,
};
use crate::{
    claims::{grant, lease, queue},
    items::{Stored, edit::Edit, store},
};

/// Of this many that have waited longest, another vendor's work goes first.
const OLDEST: i64 = 200;

enum Choice {
    Item(i32),
    Nothing { reason: String, is_for_all: bool },
}

fn nothing(reason: impl Into<String>) -> Choice {
    Choice::Nothing { reason: reason.into(), is_for_all: false }
}

pub async fn claim_review(call: &Call, input: ClaimReview) -> Result<ClaimedReview> {
    let skip = queue::numbers(call, &input.terms.skip);
    call.lock_project().await?;
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND holder_id = $2 AND status = 'review'",
        call.project.id,
        call.caller.id(),
    );
    let held: Option<Stored> = call.tx.row(select).await?;
    let choice = match (&input.id, &held) {
        _ if !call.caller.roles().contains(&Role::Reviewer) => nothing("your role no longer reviews"),
        (Some(id), _) => named(call, id).await?,
        (None, Some(held)) if !skip.contains(&held.number) => Choice::Item(held.number),
        (None, _) => oldest(call, &skip).await?,
    };

    // A reviewer holds one at a time, so the one that it moves on from goes back to waiting.
    let moves_on = |held: &Stored| match choice {
        Choice::Item(number) => number != held.number,
        Choice::Nothing { .. } => skip.contains(&held.number),
    };
    let gives_back = held.filter(moves_on).map(Edit::of);
    let is_empty_handed = gives_back.is_none();
    let taken = match &choice {
        Choice::Item(number) => Some(take(call, *number, input.terms.lease_seconds).await?),
        Choice::Nothing { .. } => None,
    };
    if let Some(mut edit) = gives_back {
        lease::end(&mut edit.item);
        edit.save(call).await?;
    }

    if let Choice::Nothing { reason, is_for_all } = choice {
        let select = sql!(
            "SELECT min(lease_expires_at) FROM items
             WHERE project_id = $1 AND holder_id IS NOT NULL AND status = 'review' AND lease_expires_at > $2",
            call.project.id,
            call.now(),
        );
        let for_all_but = (is_for_all && is_empty_handed).then(HashSet::new);
        grant::wait_if_asked(call, Queue::Review, &input.terms, &reason, call.tx.value(select).await?, for_all_but);
        return Ok(ClaimedReview { reason: Some(reason), ..ClaimedReview::default() });
    }
    let (mut items, granted) = grant::commit_and_describe(call, taken.as_slice()).await?;
    Ok(ClaimedReview {
        claimed: true,
        sabotage_required: taken.as_ref().is_some_and(sabotage::is_due),
        branch: taken.as_ref().and_then(|item| item.branch.clone()),
        worker_agent: taken.and_then(|item| item.built_by),
        item: items.pop(),
        brief: Some(granted.brief),
        reason: None,
    })
}

async fn take(call: &Call, number: i32, seconds: Option<i32>) -> Result<Stored> {
    let mut edit = Edit::of(store::lock(call, &call.project.item_id(number)).await?);
    if edit.item.live_holder(call.now()).is_none() {
        lease::start(call, &mut edit.item, seconds);
    }
    Ok(edit.save(call).await?.item)
}

async fn named(call: &Call, id: &ItemId) -> Result<Choice> {
    let item = store::find(call, id).await?;
    if item.status != Status::Review {
        return Ok(nothing(format!("{id} is {}, not in review", item.status)));
    }
    if let Err(Tied { cause, fix }) = Parties::load(call, item.builders.0.iter()).await?.independence(&item.builders.0)
    {
        return Ok(nothing(format!("you are not independent of {id}: {cause}; {fix}")));
    }
    Ok(match item.live_holder(call.now()).filter(|&holder| holder != call.caller.id()) {
        Some(_) => nothing(format!("{} is reviewing {id}", item.claimed_by.unwrap_or_default())),
        None => Choice::Item(item.number),
    })
}

#[derive(FromQueryResult)]
struct Candidate {
    number: i32,
    status_since: Time,
    builders: Builders,
    is_held: bool,
}

/// Reads on past the oldest only while the caller can review none of them.
async fn oldest(call: &Call, skip: &[i32]) -> Result<Choice> {
    let (mut after, mut first_tie) = ((Time::UNIX_EPOCH, 0), None);
    let (mut any_held, mut any_skipped) = (false, false);
    loop {
        let select = sql!(
            "SELECT number, status_since, builders, coalesce(lease_expires_at > $2, false) AS is_held FROM items
             WHERE project_id = $1 AND status = 'review' AND (status_since, number) > ($3, $4)
             ORDER BY status_since, number LIMIT $5",
            call.project.id,
            call.now(),
            after.0,
            after.1,
            OLDEST,
        );
        let batch: Vec<Candidate> = call.tx.rows(select).await?;
        let Some(last) = batch.last() else { break };
        after = (last.status_since, last.number);
        any_held |= batch.iter().any(|item| item.is_held && !skip.contains(&item.number));
        any_skipped |= batch.iter().any(|item| skip.contains(&item.number));

        let free: Vec<_> = batch.iter().filter(|item| !item.is_held && !skip.contains(&item.number)).collect();
        let parties = Parties::load(call, free.iter().flat_map(|item| &item.builders.0)).await?;
        let mut reviewable = Vec::new();
        for item in free {
            match parties.independence(&item.builders.0) {
                Ok(_) => reviewable.push(item),
                Err(tied) => _ = first_tie.get_or_insert((item.number, tied)),
            }
        }
        // The same vendor makes the same mistakes.
        let by_another_vendor =
            |item: &&&Candidate| item.builders.0.last().is_some_and(|builder| parties.is_of_another_vendor(builder));
        if let Some(item) = reviewable.iter().find(by_another_vendor).or(reviewable.first()) {
            return Ok(Choice::Item(item.number));
        }
    }
    Ok(match first_tie {
        Some((number, Tied { cause, fix })) => {
            let id = call.project.item_id(number);
            nothing(format!("you are not independent of what waits for review, such as {id}: {cause}; {fix}"))
        }
        None if any_skipped => nothing("`skip` passes over what waits for review"),
        None if any_held => {
            Choice::Nothing { reason: "other reviewers hold all that is in review".to_owned(), is_for_all: true }
        }
        None => Choice::Nothing { reason: "nothing waits for review".to_owned(), is_for_all: true },
    })
}
