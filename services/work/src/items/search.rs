use std::collections::HashSet;

use graphban_contract::{
    ItemId, Page,
    work::{ItemRow, SearchItems},
};
use graphban_db::{
    entities::item::{Column, Entity},
    sql,
};
use graphban_kernel::{Call, Result, fit};
use sea_orm::{
    ColumnTrait, DbBackend, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select, sea_query::Expr,
};

use super::{store, view};

pub async fn search_items(call: &Call, input: SearchItems) -> Result<Page<ItemRow>> {
    let (limit, offset) = (input.paging.limit(), input.paging.offset());
    let is_filtered =
        input.status.is_some() || !input.tags.is_empty() || input.parent.is_some() || input.claimed_by.is_some();
    let filtered = filtered(call, &input).await?;

    let (items, total) = match input.query.as_deref().map(str::trim).filter(|query| !query.is_empty()) {
        None => {
            let count = filtered.clone().select_only().expr(Expr::cust("count(*)"));
            let newest = filtered.order_by_desc(Column::Number).limit(limit as u64).offset(offset as u64);
            (newest.all(&call.tx).await?, call.tx.value(count.build(DbBackend::Postgres)).await?)
        }
        Some(query) => {
            let mut hits = ranked_hits(call, query).await?;
            if is_filtered {
                let passing = filtered.filter(Expr::cust_with_values("number = ANY ($1)", [hits.clone()]));
                let passing = passing.select_only().column(Column::Number).build(DbBackend::Postgres);
                let passing: HashSet<i32> = call.tx.column(passing).await?.into_iter().collect();
                hits.retain(|number| passing.contains(number));
            }
            let page: Vec<i32> = hits.iter().copied().skip(offset as usize).take(limit as usize).collect();
            (store::find_all(call, &page).await?, hits.len() as i64)
        }
    };
    let rows = items.into_iter().map(|item| view::row(call, item, input.fields)).collect();
    Ok(fit::page(rows, total, input.paging, call.reply_bytes()))
}

async fn filtered(call: &Call, input: &SearchItems) -> Result<Select<Entity>> {
    let parent = match &input.parent {
        Some(id) => Some(store::find(call, id).await?.number),
        None => None,
    };
    let tags = (!input.tags.is_empty()).then(|| input.tags.clone());
    Ok(Entity::find()
        .filter(Column::ProjectId.eq(call.project.id))
        .apply_if(input.status, |select, status| select.filter(Column::Status.eq(status)))
        .apply_if(parent, |select, parent| select.filter(Column::Parent.eq(parent)))
        .apply_if(tags, |select, tags| select.filter(Expr::cust_with_values("tags && $1", [tags])))
        .apply_if(input.claimed_by.as_deref(), |select, name| {
            select.filter(Expr::cust_with_values("holder_id IS NOT NULL AND lower(claimed_by) = lower($1)", [name]))
        }))
}

/// The numbers of every item that matches, best first. An item that the query names comes before all others.
async fn ranked_hits(call: &Call, query: &str) -> Result<Vec<i32>> {
    let is_path = |word: &&str| word.trim_end_matches('.').contains(['/', '\\', '.']);
    let (paths, words): (Vec<&str>, Vec<&str>) = query.split_whitespace().partition(is_path);
    let named = query.parse::<ItemId>().ok().and_then(|id| call.project.number_of(&id).ok());
    let select = sql!(
        "WITH named AS (
             SELECT number FROM items WHERE project_id = $1 AND number = $4
             UNION
             SELECT number FROM items WHERE project_id = $1 AND external_ref = $5
         )
         SELECT ARRAY(TABLE named) || ARRAY(
             SELECT number FROM matching_items($1, $2, $3) WHERE number NOT IN (TABLE named) ORDER BY rank DESC, number DESC
         )",
        call.project.id,
        words.join(" "),
        paths.into_iter().map(str::to_owned).collect::<Vec<_>>(),
        named,
        query,
    );
    Ok(call.tx.value(select).await?)
}
