//! Declaring no touchpoints doesn't mean touching nothing: such an item borrows the areas of the items linked to it.

use std::collections::HashSet;

use graphban_db::sql;
use graphban_kernel::{Job, ProjectUnit, Result};
use serde::{Deserialize, Serialize};

use crate::items::{Stored, edit::Edit};

const AREAS: usize = 20;
/// The most links that one prediction reads, so that a hub costs no more than any other item.
const LINKS: i64 = 200;
const ITEMS_PER_JOB: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Predict {
    numbers: Vec<i32>,
}

impl Job for Predict {
    const KIND: &str = "predict_areas";
}

pub async fn predict(unit: &ProjectUnit, job: Predict) -> Result<()> {
    unit.lock_project().await?;
    refresh(unit, job.numbers).await
}

/// Queues new predictions for the items linked to one whose touchpoints change. There may be thousands.
pub async fn refresh_linked_later(unit: &ProjectUnit, number: i32) -> Result<()> {
    let select =
        sql!("SELECT DISTINCT other FROM link_ends WHERE project_id = $1 AND number = $2", unit.project.id, number);
    for numbers in unit.tx.column::<i32>(select).await?.chunks(ITEMS_PER_JOB) {
        unit.enqueue(Predict { numbers: numbers.to_vec() }).await?;
    }
    Ok(())
}

/// Predicts again for those of `numbers` that declare no touchpoints. Needs the project's lock.
pub async fn refresh(unit: &ProjectUnit, numbers: Vec<i32>) -> Result<()> {
    if numbers.is_empty() {
        return Ok(());
    }
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND number = ANY ($2) AND touchpoints = '{}' FOR NO KEY UPDATE",
        unit.project.id,
        numbers,
    );
    for item in unit.tx.rows::<Stored>(select).await? {
        let areas = for_item(unit, item.number).await?;
        if areas != item.areas {
            let mut edit = Edit::of(item);
            edit.item.areas = areas;
            edit.save_quietly(unit).await?;
        }
    }
    Ok(())
}

pub async fn for_item(unit: &ProjectUnit, number: i32) -> Result<Vec<String>> {
    let select = sql!(
        "SELECT areas[:$4] FROM items WHERE project_id = $1 AND touchpoints <> '{}' AND number = ANY (ARRAY(
             SELECT other FROM link_ends WHERE project_id = $1 AND number = $2 LIMIT $3
         ))
         ORDER BY number",
        unit.project.id,
        number,
        LINKS,
        AREAS as i32,
    );
    let mut seen = HashSet::new();
    let declared = unit.tx.column::<Vec<String>>(select).await?.into_iter().flatten();
    Ok(declared.filter(|area| seen.insert(area.clone())).take(AREAS).collect())
}
