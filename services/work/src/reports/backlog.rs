use graphban_contract::{
    Page,
    work::{BacklogRow, GetBacklog},
};
use graphban_db::sql;
use graphban_kernel::{Call, Result, fit};
use sea_orm::FromQueryResult;

use crate::items::{Stored, view};

const BLOCKERS_LISTED: usize = 50;

#[derive(FromQueryResult)]
struct Ranked {
    #[sea_orm(nested)]
    item: Stored,
    unblocks: i32,
    votes: i32,
    score: f64,
    blocked_by: Vec<i32>,
}

pub async fn get_backlog(call: &Call, input: GetBacklog) -> Result<Page<BacklogRow>> {
    // A range, so that one plan serves "ready", "not ready" and "either" from the queue's index.
    let (least_ready, most_ready) = (input.ready.unwrap_or(false), input.ready.unwrap_or(true));
    let select = sql!(
        "SELECT page.*, score(queue_key), CASE WHEN waiting THEN ARRAY(
             SELECT DISTINCT other FROM waits_on($1, page.number, page.ancestors) other ORDER BY other
         ) ELSE '{}' END AS blocked_by
         FROM (
             SELECT * FROM items
             WHERE project_id = $1 AND queued AND ready BETWEEN $2 AND $3 AND coalesce(lease_expires_at <= $4, true)
             ORDER BY ready DESC, queue_key, number OFFSET $5 LIMIT $6
         ) page",
        call.project.id,
        least_ready,
        most_ready,
        call.now(),
        input.paging.offset(),
        input.paging.limit(),
    );
    // A difference of two counts, so that the large one reads the index alone.
    let count = sql!(
        "SELECT (SELECT count(*) FROM items WHERE project_id = $1 AND queued AND ready BETWEEN $2 AND $3) - (
             SELECT count(*) FROM items
             WHERE project_id = $1 AND holder_id IS NOT NULL AND status = 'in_progress' AND lease_expires_at > $4
                 AND ready BETWEEN $2 AND $3
         )",
        call.project.id,
        least_ready,
        most_ready,
        call.now(),
    );
    let ranked: Vec<Ranked> = call.tx.rows(select).await?;
    let rows = ranked.into_iter().map(|Ranked { item, unblocks, votes, score, blocked_by }| BacklogRow {
        ready: item.is_ready(),
        item: view::row(call, item, input.fields),
        blocked_by_total: blocked_by.len() as i64,
        blocked_by: blocked_by.into_iter().take(BLOCKERS_LISTED).map(|number| call.project.item_id(number)).collect(),
        unblocks,
        votes,
        score,
    });
    Ok(fit::page(rows.collect(), call.tx.value(count).await?, input.paging, call.reply_bytes()))
}
