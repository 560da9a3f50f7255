use graphban_contract::{
    fleet::{AgentState, HEARTBEAT_INTERVAL_SECONDS, PRESENCE_TTL_SECONDS},
    work::{Heartbeat, Item, Pulse, ReleaseItem, ReleaseTo},
};
use graphban_db::sql;
use graphban_kernel::{Call, Error, Result};

use super::lease;
use crate::items::{comments, edit::Edit, moves, store, view};

/// The most holdings that a heartbeat lists.
const HOLDINGS: i64 = 500;

/// The pipeline has already renewed what was due and noted the caller's presence, as it does for every call.
pub async fn heartbeat(call: &Call, input: Heartbeat) -> Result<Pulse> {
    let mut item = None;
    if let Some(id) = &input.id {
        let named = store::find(call, id).await?;
        lease::require_holder(call, &named)?;
        if named.live_holder(call.now()).is_none() {
            return Err(Error::conflict(
                format!("your lease on {id} lapsed, and its areas have been reserved by another claim since"),
                "stop editing those files, then hand over what you have with status review, or release_item",
            ));
        }
        item = Some(view::item(call, named));
    }
    let select = sql!(
        "SELECT number FROM (SELECT * FROM items WHERE project_id = $1 AND holder_id = $2 OFFSET 0) held
         WHERE lease_expires_at > $3 ORDER BY number LIMIT $4",
        call.project.id,
        call.caller.id(),
        call.now(),
        HOLDINGS,
    );
    let holdings: Vec<i32> = call.tx.column(select).await?;
    Ok(Pulse {
        state: if holdings.is_empty() { AgentState::Idle } else { AgentState::Working },
        holdings: holdings.into_iter().map(|number| call.project.item_id(number)).collect(),
        heartbeat_interval_seconds: HEARTBEAT_INTERVAL_SECONDS,
        presence_ttl_seconds: PRESENCE_TTL_SECONDS,
        item,
    })
}

pub async fn release_item(call: &Call, input: ReleaseItem) -> Result<Item> {
    // Freeing areas can't make two claims conflict, so only blocking, which holds up children, needs the lock.
    let is_blocking = input.to_status == ReleaseTo::Blocked;
    if is_blocking {
        call.lock_project().await?;
    }
    let mut edit = Edit::of(store::lock(call, &input.id).await?);
    lease::require_holder(call, &edit.item)?;
    moves::enter(&mut edit.item, input.to_status.into(), call.now());
    if let Some(reason) = input.reason.filter(|reason| !reason.trim().is_empty()) {
        if is_blocking {
            edit.item.blocker = Some(reason.clone());
        }
        comments::append(call, edit.item.number, reason).await?;
    }
    Ok(view::item(call, edit.save(call).await?.item))
}
