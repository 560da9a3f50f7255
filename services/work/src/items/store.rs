//! Loading items, and writing back the columns that changed.

use graphban_contract::ItemId;
use graphban_db::{entities::item, sql};
use graphban_kernel::{Error, ProjectUnit, Result};
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, Iterable, ModelTrait, QueryFilter};

use super::Stored;

pub async fn find(unit: &ProjectUnit, id: &ItemId) -> Result<Stored> {
    let select =
        sql!("SELECT * FROM items WHERE project_id = $1 AND number = $2", unit.project.id, unit.project.number_of(id)?);
    unit.tx.row(select).await?.ok_or_else(|| Error::no_such_item(id))
}

/// Finds an item that nobody else can change until the commit.
pub async fn lock(unit: &ProjectUnit, id: &ItemId) -> Result<Stored> {
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND number = $2 FOR NO KEY UPDATE",
        unit.project.id,
        unit.project.number_of(id)?,
    );
    unit.tx.row(select).await?.ok_or_else(|| Error::no_such_item(id))
}

/// Those of `numbers` that exist, in the order given.
pub async fn find_all(unit: &ProjectUnit, numbers: &[i32]) -> Result<Vec<Stored>> {
    if numbers.is_empty() {
        return Ok(Vec::new());
    }
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND number = ANY ($2) ORDER BY array_position($2, number)",
        unit.project.id,
        numbers.to_vec(),
    );
    Ok(unit.tx.rows(select).await?)
}

/// Writes the columns that differ. If the item has changed since `before` was read, the call is run again.
pub async fn write(unit: &ProjectUnit, before: &Stored, after: &Stored) -> Result<()> {
    let mut changed = <item::ActiveModel as ActiveModelTrait>::default();
    for (column, value) in item::Column::iter().map(|column| (column, after.get(column))) {
        if value != before.get(column) {
            changed.set(column, value);
        }
    }
    let update = item::Entity::update_many()
        .set(changed)
        .filter(item::Column::ProjectId.eq(unit.project.id))
        .filter(item::Column::Number.eq(before.number))
        .filter(item::Column::Version.eq(before.version));
    match update.exec(&unit.tx).await?.rows_affected {
        0 => Err(Error::Race(anyhow::anyhow!("item {} changed after it was read", before.number))),
        _ => Ok(()),
    }
}
