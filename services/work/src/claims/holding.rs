use graphban_contract::{
    Operation,
    fleet::{AgentState, HEARTBEAT_INTERVAL_SECONDS, PRESENCE_TTL_SECONDS},
    work::{Heartbeat, Item, Pulse, ReleaseItem, ReleaseTo, Status},
};
use graphban_db::sql;
use graphban_kernel::{Call, Error, Result};
use sea_orm::FromQueryResult;

use super::lease;
use crate::items::{Stored, comments, edit::Edit, store, view};

/// The most holdings that a heartbeat lists.
const HOLDINGS: i64 = 500;

#[derive(FromQueryResult)]
struct Holding {
    number: i32,
    status: Status,
}

/// The pipeline has already renewed what was due and noted the caller's presence, as it does for every call.
pub async fn heartbeat(call: &Call, input: Heartbeat) -> Result<Pulse> {
    let mut item = None;
    if let Some(id) = &input.id {
        let named = store::find(call, id).await?;
        // An agent whose work was just taken away hears why in this reply, which a refusal couldn't carry.
        if !call.caller.has_news() {
            require_live_lease(call, &named)?;
        }
        item = Some(view::item(call, named));
    }
    let select = sql!(
        "SELECT number, status FROM (SELECT * FROM items WHERE project_id = $1 AND holder_id = $2 OFFSET 0) held
         WHERE lease_expires_at > $3 ORDER BY number LIMIT $4",
        call.project.id,
        call.caller.id(),
        call.now(),
        HOLDINGS,
    );
    let holdings: Vec<Holding> = call.tx.rows(select).await?;
    Ok(Pulse {
        state: AgentState::holding(holdings.iter().map(|holding| holding.status)),
        holdings: holdings.iter().map(|holding| call.project.item_id(holding.number)).collect(),
        heartbeat_interval_seconds: HEARTBEAT_INTERVAL_SECONDS,
        presence_ttl_seconds: PRESENCE_TTL_SECONDS,
        item,
    })
}

fn require_live_lease(call: &Call, item: &Stored) -> Result<()> {
    lease::require_holder(call, item)?;
    match item.live_holder(call.now()) {
        Some(_) => Ok(()),
        None => Err(Error::conflict(
            format!(
                "your lease on {} lapsed, and its areas have been reserved by another claim since",
                call.project.item_id(item.number)
            ),
            "stop editing those files, then hand over what you have with status review, or release_item",
        )),
    }
}

pub async fn release_item(call: &Call, input: ReleaseItem) -> Result<Item> {
    // Freeing areas can't make two claims conflict, so only blocking, which holds up children, needs the lock.
    let is_blocking = input.to_status == ReleaseTo::Blocked;
    if is_blocking {
        call.lock_project().await?;
    }
    let mut edit = Edit::of(store::lock(call, &input.id).await?);
    if edit.item.holder_id != Some(call.caller.id()) {
        call.caller.require_role(ReleaseItem::ROLES, "releasing")?;
    }
    lease::require_holder(call, &edit.item)?;
    lease::give_back(&mut edit.item, input.to_status.into(), call.now());
    if let Some(reason) = input.reason.filter(|reason| !reason.trim().is_empty()) {
        if edit.item.status == Status::Blocked {
            edit.item.blocker = Some(reason.clone());
        }
        comments::append(call, edit.item.number, reason).await?;
    }
    Ok(view::item(call, edit.save(call).await?.item))
}
