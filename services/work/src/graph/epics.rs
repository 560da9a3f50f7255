use graphban_contract::{ItemId, limits};
use graphban_db::sql;
use graphban_kernel::{Error, ProjectUnit, Result};

use super::{cycles, readiness};
use crate::items::{Stored, store};

pub fn check_depth(ancestors: usize) -> Result<()> {
    if ancestors < limits::EPIC_LEVELS {
        return Ok(());
    }
    let problem = format!("would nest items more than {} levels deep", limits::EPIC_LEVELS);
    Err(Error::validation("parent", problem, "choose an epic nearer the top"))
}

/// Moves an item, with everything below it, under the epic that `parent` names. A blank name means none.
pub async fn set_parent(unit: &ProjectUnit, item: &mut Stored, parent: &str) -> Result<()> {
    let ancestors = match parent.trim() {
        "" => Vec::new(),
        text => {
            let id: ItemId = text.parse().map_err(|error| {
                Error::validation("parent", format_args!("is wrong: {error}"), "find the id with search_items")
            })?;
            let epic = store::find(unit, &id).await?;
            [epic.ancestors, vec![epic.number]].concat()
        }
    };
    let (earlier, parent) = (item.parent, ancestors.last().copied());
    if parent == earlier {
        return Ok(());
    }
    // Below the item, what follows its own place in `ancestors` stays as it is.
    let update = sql!(
        "WITH moved AS (
             UPDATE items SET
                 parent = CASE number WHEN $2 THEN $3 ELSE parent END,
                 ancestors = $4 || CASE number WHEN $2 THEN '{}' ELSE ancestors[array_position(ancestors, $2):] END
             WHERE project_id = $1 AND number = ANY (ARRAY(SELECT * FROM with_descendants($1, ARRAY[$2])))
             RETURNING ancestors
         )
         SELECT max(cardinality(ancestors)) FROM moved",
        unit.project.id,
        item.number,
        parent,
        ancestors.clone(),
    );
    let deepest: i32 = unit.tx.value(update).await?;
    if parent.is_some() {
        cycles::refuse(unit, item.number).await?;
        check_depth(deepest as usize)?;
    }
    readiness::refresh(unit, vec![item.number], earlier.into_iter().chain(parent).collect()).await?;
    let waiting = store::find(unit, &unit.project.item_id(item.number)).await?.waiting;
    (item.parent, item.ancestors, item.waiting) = (parent, ancestors, waiting);
    Ok(())
}

/// Leaves an item's children without an epic, and returns them.
pub async fn detach_children(unit: &ProjectUnit, number: i32) -> Result<Vec<i32>> {
    let update = sql!(
        "WITH detached AS (
             UPDATE items SET
                 parent = nullif(parent, $2),
                 version = version + (parent = $2)::int,
                 ancestors = ancestors[array_position(ancestors, $2) + 1:]
             WHERE project_id = $1 AND number <> $2 AND number = ANY (ARRAY(SELECT * FROM with_descendants($1, ARRAY[$2])))
             RETURNING number, parent
         )
         SELECT number FROM detached WHERE parent IS NULL",
        unit.project.id,
        number,
    );
    Ok(unit.tx.column(update).await?)
}
