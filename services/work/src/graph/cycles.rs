use graphban_db::sql;
use graphban_domain::waiting;
use graphban_kernel::{Error, ProjectUnit, Result};
use sea_orm::FromQueryResult;

/// A longer cycle is shown by its two ends.
const SHOWN: usize = 20;

#[derive(FromQueryResult)]
struct Reached {
    number: i32,
    parent: Option<i32>,
    dependencies: Vec<i32>,
}

/// Looks for a cycle among everything that finishing `roots` waits on. Closed items count, since they can reopen.
pub async fn find(unit: &ProjectUnit, roots: Vec<i32>) -> Result<Option<Vec<i32>>> {
    let walk = sql!(
        "WITH RECURSIVE reached (number, finishing) AS (
             SELECT unnest($2), true
             UNION
             SELECT step.* FROM reached r, LATERAL (
                 -- To finish, an item must start and its children must finish.
                 SELECT r.number, false WHERE r.finishing
                 UNION ALL
                 SELECT number, true FROM items WHERE r.finishing AND project_id = $1 AND parent = r.number
                 UNION ALL
                 -- To start, its parent must be able to start and its dependencies must finish.
                 SELECT parent, false FROM items WHERE NOT r.finishing AND project_id = $1 AND number = r.number
                 UNION ALL
                 SELECT b, true FROM item_links
                 WHERE NOT r.finishing AND project_id = $1 AND a = r.number AND type = 'dependency'
             ) step (number, finishing)
             WHERE step.number IS NOT NULL
         )
         SELECT r.number,
             (SELECT parent FROM items WHERE project_id = $1 AND number = r.number),
             ARRAY(SELECT b FROM item_links WHERE project_id = $1 AND a = r.number AND type = 'dependency') AS dependencies
         FROM reached r WHERE NOT r.finishing",
        unit.project.id,
        roots,
    );
    let reached: Vec<Reached> = unit.tx.rows(walk).await?;
    let dependencies: Vec<_> =
        reached.iter().flat_map(|item| item.dependencies.iter().map(|&b| (item.number, b))).collect();
    let parents: Vec<_> = reached.iter().filter_map(|item| Some((item.number, item.parent?))).collect();
    Ok(waiting::find_cycle(&dependencies, &parents))
}

/// Refuses a change that was just written if it made a cycle through `root`.
pub async fn refuse(unit: &ProjectUnit, root: i32) -> Result<()> {
    match find(unit, vec![root]).await? {
        Some(cycle) => Err(refusal(&cycle, |number| unit.project.item_id(number).to_string())),
        None => Ok(()),
    }
}

pub fn refusal(cycle: &[i32], name_of: impl Fn(i32) -> String) -> Error {
    let mut names: Vec<String> = cycle.iter().chain(cycle.first()).map(|&number| name_of(number)).collect();
    if names.len() > SHOWN {
        let left_out = SHOWN / 2..names.len() - SHOWN / 2;
        names.splice(left_out.clone(), [format!("({} more)", left_out.len())]);
    }
    Error::conflict(
        format!("that would make a cycle, in which each item waits on the next: {}", names.join(" -> ")),
        "drop one of those dependencies; an epic waits on its children, and they wait on its dependencies",
    )
}
