use graphban_contract::{
    Page,
    work::{GetReviewQueue, Waiting},
};
use graphban_db::sql;
use graphban_kernel::{Call, Result, fit};
use sea_orm::FromQueryResult;

use super::sabotage;
use crate::items::{Stored, view};

#[derive(FromQueryResult)]
struct InReview {
    #[sea_orm(nested)]
    item: Stored,
    unblocks: i32,
}

pub async fn get_review_queue(call: &Call, GetReviewQueue { paging }: GetReviewQueue) -> Result<Page<Waiting>> {
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND status = 'review' ORDER BY status_since, number OFFSET $2 LIMIT $3",
        call.project.id,
        paging.offset(),
        paging.limit(),
    );
    let rows = call.tx.rows(select).await?.into_iter().map(|InReview { item, unblocks }| Waiting {
        waiting_since: item.status_since,
        sabotage_required: sabotage::is_due(&item),
        bounces: item.bounces,
        unblocks,
        item: view::item(call, item),
    });
    let count = sql!("SELECT count(*) FROM items WHERE project_id = $1 AND status = 'review'", call.project.id);
    Ok(fit::page(rows.collect(), call.tx.value(count).await?, paging, call.reply_bytes()))
}
