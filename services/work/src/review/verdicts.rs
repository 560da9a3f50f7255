//! Sign-off and bounce. Every route by which an agent reaches `done` ends in [`finish`].

use chrono::TimeDelta;
use graphban_contract::{
    AgentRole, ItemId, Role,
    work::{Bounce, Independence, Item, SignOff, Status},
};
use graphban_db::{
    entities::{agent, item::Builder},
    sql,
};
use graphban_kernel::{Call, Error, Result};

use super::{
    parties::{Parties, Tied},
    sabotage,
};
use crate::items::{Stored, comments, edit::Edit, evidence, moves, store, view};

const LONGEST_PIN_SECONDS: i32 = 15 * 60;

pub async fn sign_off(call: &Call, input: SignOff) -> Result<Item> {
    call.lock_project().await?;
    let mut edit = Edit::of(store::lock(call, &input.id).await?);
    evidence::add(call, &mut edit.item, input.evidence)?;
    finish(call, &mut edit.item).await?;
    Ok(view::item(call, edit.save(call).await?.item))
}

pub async fn bounce(call: &Call, input: Bounce) -> Result<Item> {
    call.lock_project().await?;
    let mut edit = Edit::of(store::lock(call, &input.id).await?);
    let item = &mut edit.item;
    evidence::add(call, item, input.evidence)?;
    pass_gates(call, item).await?;
    moves::enter(item, Status::Next, call.now());
    if let Some(builder) = item.last_builder().cloned()
        && can_still_build(call, &builder).await?
    {
        let pinned_for = TimeDelta::seconds(builder.lease_seconds.min(LONGEST_PIN_SECONDS).into());
        (item.reserved_for_id, item.reserved_for) = (Some(builder.id), Some(builder.name));
        item.reserved_until = Some(call.now() + pinned_for);
    }
    item.bounces += 1;
    item.bounce_reason = Some(input.reason.clone());
    comments::append(call, item.number, input.reason).await?;
    Ok(view::item(call, edit.save(call).await?.item))
}

async fn can_still_build(call: &Call, builder: &Builder) -> Result<bool> {
    let agent: Option<agent::Model> = call.tx.row(sql!("SELECT * FROM agents WHERE id = $1", builder.id)).await?;
    let may_build = |agent: &agent::Model| agent.retired_at.is_none() && agent.role.roles().contains(&Role::Worker);
    // A builder that never registered is a key or a person.
    let can_call = sql!(
        "SELECT EXISTS (SELECT FROM api_keys WHERE id = $1 AND revoked_at IS NULL AND coalesce(expires_at > now(), true))
             OR EXISTS (SELECT FROM org_members WHERE person_id = $1)",
        agent.as_ref().map_or(builder.id, |agent| agent.key_id.0),
    );
    Ok(agent.as_ref().is_none_or(may_build) && call.tx.value(can_call).await?)
}

/// Moves the item to `done` if the caller, whose role may review, passes the gates. Needs the project's lock.
pub async fn finish(call: &Call, item: &mut Stored) -> Result<()> {
    let passed = pass_gates(call, item).await.and_then(|ground| sabotage::require(call, item).map(|()| ground));
    let independence = match passed {
        Err(Error::Refused(_)) if may_finish_unreviewed(call, item).await? => Independence::SelfReview,
        Err(refusal) => return Err(or_ask_a_person(call, &call.project.item_id(item.number), refusal).await),
        Ok(independence) => independence,
    };
    if item.is_being_built() {
        item.built_by.clone_from(&item.claimed_by);
    }
    moves::enter(item, Status::Done, call.now());
    (item.reviewed_by, item.independence) = (Some(call.caller.name().to_owned()), Some(independence));
    Ok(())
}

/// In order: the item is in review, the caller is independent of every builder, and nobody else is reviewing it.
async fn pass_gates(call: &Call, item: &Stored) -> Result<Independence> {
    let id = call.project.item_id(item.number);
    if item.status != Status::Review {
        let hint = match item.status {
            Status::Done | Status::Cancelled => "nothing is left to decide",
            _ => "its builder hands it over with status review; if it was there, someone has decided already",
        };
        return Err(Error::conflict(format!("{id} is {}, not in review", item.status), hint));
    }
    let parties = Parties::load(call, item.builders.0.iter()).await?;
    let independence = parties
        .independence(&item.builders.0)
        .map_err(|Tied { cause, fix }| Error::unauthorized(format!("you can't review {id}: {cause}"), fix))?;
    if is_held_by_another(call, item) && !call.caller.is_person() {
        let reviewer = item.claimed_by.as_deref().unwrap_or_default();
        return Err(Error::conflict(format!("{reviewer} is reviewing {id}"), "take another with claim_review"));
    }
    Ok(independence)
}

fn is_held_by_another(call: &Call, item: &Stored) -> bool {
    item.live_holder(call.now()).is_some_and(|holder| holder != call.caller.id())
}

async fn may_finish_unreviewed(call: &Call, item: &Stored) -> Result<bool> {
    // A child key is what binds an agent that can't be trusted, so it never reviews its own work.
    let is_all_in_one =
        call.caller.key().is_some_and(|key| key.seat.is_none()) && AgentRole::AllInOne.is_within(call.caller.roles());
    if !is_all_in_one || item.status.is_closed() || is_held_by_another(call, item) {
        return Ok(false);
    }
    Ok(call.tx.value(sql!("SELECT allow_self_review FROM projects WHERE id = $1", call.project.id)).await?)
}

/// Adds to an agent's refusal the page where a person can accept the work.
pub async fn or_ask_a_person(call: &Call, id: &ItemId, error: Error) -> Error {
    match error {
        Error::Refused(mut refusal) if !call.caller.is_person() => {
            match call.tx.value::<String>(sql!("SELECT slug FROM orgs")).await {
                Ok(org) => {
                    let page = call.link(&format!("/o/{org}/items/{id}"));
                    refusal.hint = format!("{}; or a person can accept it at {page}", refusal.hint);
                    Error::Refused(refusal)
                }
                Err(error) => error.into(),
            }
        }
        other => other,
    }
}
