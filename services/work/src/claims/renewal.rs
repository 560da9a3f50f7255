//! Runs before any call whose caller has a lease that is due, and is undone with the call if that is refused.

use graphban_contract::ItemId;
use graphban_db::sql;
use graphban_kernel::{Call, Result};

use crate::{
    areas::{
        collisions,
        reservations::{Lease, Reservations},
    },
    items::Stored,
};

/// A registered agent's call renews all its leases. Anyone else's renews only the item that it names.
pub async fn renew(call: &Call, named: Option<ItemId>) -> Result<()> {
    let mut due: Vec<i32> =
        call.tx.column(sql!("SELECT * FROM leases_due($1, $2)", call.project.id, call.caller.id())).await?;
    due.retain(|&number| call.caller.agent.is_some() || named == Some(call.project.item_id(number)));
    if due.is_empty() {
        return Ok(());
    }
    // Also for a lease that looks live: it could lapse, and its areas be claimed, before this commits.
    call.lock_project().await?;
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND holder_id = $2 AND number = ANY ($3) FOR NO KEY UPDATE",
        call.project.id,
        call.caller.id(),
        due,
    );
    let (live, lapsed): (Vec<Stored>, Vec<Stored>) =
        call.tx.rows(select).await?.into_iter().partition(|item: &Stored| item.live_holder(call.now()).is_some());

    let mut renewed: Vec<i32> = live.iter().map(|item| item.number).collect();
    if !lapsed.is_empty() {
        let reservations = Reservations::read(call).await?;
        for item in &lapsed {
            if !item.is_being_built() || can_revive(call, item, &reservations).await? {
                renewed.push(item.number);
            }
        }
    }
    let update = sql!(
        "UPDATE items SET lease_expires_at = $3 + make_interval(secs => lease_seconds)
         WHERE project_id = $1 AND number = ANY ($2)",
        call.project.id,
        renewed,
        call.now(),
    );
    call.tx.run(update).await?;
    Ok(())
}

/// A lapsed lease revives unless its areas were reserved meanwhile. What it was already held beside doesn't count:
/// the other items of its own claim, and those that it is recorded as colliding with.
async fn can_revive(call: &Call, item: &Stored, reservations: &Reservations) -> Result<bool> {
    let is_of_the_same_claim =
        |lease: &Lease| Some(lease.holder_id) == item.holder_id && lease.status_since == item.status_since;
    let in_the_way: Vec<&Lease> =
        reservations.stopping(&call.caller, &item.areas).filter(|lease| !is_of_the_same_claim(lease)).collect();
    if in_the_way.is_empty() {
        return Ok(true);
    }
    let riding = collisions::riding_with(call, item).await?;
    let was_claimed_before_the_lapse = |lease: &Lease| Some(lease.status_since) < item.lease_expires_at;
    Ok(in_the_way.into_iter().all(|lease| riding.contains(&lease.number) && was_claimed_before_the_lapse(lease)))
}
