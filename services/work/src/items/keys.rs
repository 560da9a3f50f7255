//! The `item_keys` index, which leads from a title or from areas to other items without a scan.

use std::collections::BTreeSet;

use graphban_contract::work::Status;
use graphban_db::sql;
use graphban_domain::{
    areas::{self, Probe},
    titles,
};
use graphban_kernel::{ProjectUnit, Result};

use super::Stored;

/// The most items that one lookup by area returns.
pub const NEIGHBOURS: i32 = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Building = 0,
    Review = 1,
    Closed = 2,
}

impl Stage {
    pub const OPEN: &[Self] = &[Self::Building, Self::Review];

    pub fn of(status: Status) -> Self {
        match status {
            Status::Review => Self::Review,
            Status::Done | Status::Cancelled => Self::Closed,
            _ => Self::Building,
        }
    }

    pub fn stored(stages: &[Self]) -> Vec<i16> {
        stages.iter().map(|&stage| stage as i16).collect()
    }
}

/// A row of `item_keys`, less its project and item.
pub type Key = (Stage, String);

pub fn title_keys(title: &str) -> impl Iterator<Item = String> {
    titles::keys(title).into_iter().map(|hash| format!("t{hash:x}"))
}

fn area_key(key: String) -> String {
    format!("a{key}")
}

pub fn of(item: &Stored) -> BTreeSet<Key> {
    let stage = Stage::of(item.status);
    let by_area = areas::index_keys(&item.areas).into_iter().map(|key| (stage, area_key(key)));
    // Only open items count as duplicates, and their stage doesn't matter.
    let by_title = title_keys(&item.title).filter(|_| stage != Stage::Closed).map(|key| (Stage::Building, key));
    by_area.chain(by_title).collect()
}

/// The `exact` and `prefixes` arguments of the `keyed_items` SQL function.
pub fn lookup(probe: Probe) -> (Vec<String>, Vec<String>) {
    (probe.exact.into_iter().map(area_key).collect(), probe.prefixes.into_iter().map(area_key).collect())
}

/// Brings an item's keys in line with a change. `after` is `None` for a deleted item.
pub async fn update(unit: &ProjectUnit, before: &Stored, after: Option<&Stored>) -> Result<()> {
    let keyed = |item: &Stored| {
        Stage::of(item.status) == Stage::of(before.status) && item.title == before.title && item.areas == before.areas
    };
    if after.is_some_and(keyed) {
        return Ok(());
    }
    let (old, new) = (of(before), after.map(of).unwrap_or_default());
    let columns = |these: &BTreeSet<Key>, but: &BTreeSet<Key>| -> (Vec<i16>, Vec<String>) {
        these.difference(but).map(|(stage, key)| (*stage as i16, key.clone())).unzip()
    };
    let ((old_stages, old_keys), (new_stages, new_keys)) = (columns(&old, &new), columns(&new, &old));
    let rewrite = sql!(
        "WITH removed AS (
             DELETE FROM item_keys WHERE project_id = $1 AND stage = ANY ($3) AND key = ANY ($4) AND number = $2
         )
         INSERT INTO item_keys (org_id, project_id, number, stage, key)
         SELECT current_org(), $1, $2, * FROM unnest($5, $6)",
        unit.project.id,
        before.number,
        old_stages,
        old_keys,
        new_stages,
        new_keys,
    );
    unit.tx.run(rewrite).await?;
    Ok(())
}

/// The items in `stages` that `probe` selects. They still have to be compared.
pub async fn neighbours(unit: &ProjectUnit, probe: Probe, stages: &[Stage], most: i32) -> Result<Vec<i32>> {
    let (exact, prefixes) = lookup(probe);
    let select = sql!(
        "SELECT * FROM keyed_items($1, $2, $3, $4, $5)",
        unit.project.id,
        Stage::stored(stages),
        exact,
        prefixes,
        most
    );
    Ok(unit.tx.column(select).await?)
}
