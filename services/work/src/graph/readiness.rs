//! Keeps the stored `waiting` and `unblocks` true, in the transaction that changes their causes.

use graphban_contract::work::Status;
use graphban_db::sql;
use graphban_kernel::{ProjectUnit, Result};

use crate::items::Stored;

/// Updates the items that are affected by one item's change of status or blocker.
pub async fn follow(unit: &ProjectUnit, before: &Stored, after: &Stored) -> Result<()> {
    let holds_up_children = |item: &Stored| item.blocker.is_some() || item.status == Status::Blocked;
    let (mut families, mut singles) = (Vec::new(), Vec::new());
    if holds_up_children(before) != holds_up_children(after) {
        families.push(after.number);
    }
    if before.status.is_closed() != after.status.is_closed() {
        count_as_dependent(unit, after.number, if after.status.is_closed() { -1 } else { 1 }).await?;
        families.extend(dependents(unit, after.number).await?);
        singles.extend(after.parent);
    }
    refresh(unit, families, singles).await
}

/// Recomputes `waiting` for `singles`, and for `families` with everything below them.
pub async fn refresh(unit: &ProjectUnit, families: Vec<i32>, singles: Vec<i32>) -> Result<()> {
    if families.is_empty() && singles.is_empty() {
        return Ok(());
    }
    let update = sql!(
        "UPDATE items i SET waiting = NOT waiting
         WHERE project_id = $1 AND number = ANY (ARRAY(SELECT * FROM with_descendants($1, $2)) || $3)
             AND waiting <> EXISTS (SELECT FROM waits_on($1, i.number, i.ancestors))",
        unit.project.id,
        families,
        singles,
    );
    if unit.tx.run(update).await? > 0 {
        unit.wake_claims();
    }
    Ok(())
}

/// The items that depend on this one directly.
pub async fn dependents(unit: &ProjectUnit, number: i32) -> Result<Vec<i32>> {
    let select = sql!(
        "SELECT a FROM item_links WHERE project_id = $1 AND b = $2 AND type = 'dependency'",
        unit.project.id,
        number
    );
    Ok(unit.tx.column(select).await?)
}

/// Counts an item in (1) or out of (-1) the `unblocks` of everything that it depends on.
pub async fn count_as_dependent(unit: &ProjectUnit, number: i32, step: i32) -> Result<()> {
    let select = sql!(
        "SELECT b FROM item_links WHERE project_id = $1 AND a = $2 AND type = 'dependency'",
        unit.project.id,
        number
    );
    add_dependents(unit, unit.tx.column(select).await?, step).await
}

/// Adds `step` to each item's `unblocks`, once for each time that it is listed.
pub async fn add_dependents(unit: &ProjectUnit, numbers: Vec<i32>, step: i32) -> Result<()> {
    if numbers.is_empty() {
        return Ok(());
    }
    let update = sql!(
        "UPDATE items SET unblocks = unblocks + $3 * cardinality(array_positions($2, number))
         WHERE project_id = $1 AND number = ANY ($2)",
        unit.project.id,
        numbers,
        step,
    );
    unit.tx.run(update).await?;
    Ok(())
}
