use chrono::TimeDelta;
use graphban_contract::work::{Bounce, Item, Status};
use graphban_kernel::{Call, Error, Result};

use super::{comments, edit::Edit, evidence, moves, store, view};

const LONGEST_PIN_SECONDS: i32 = 15 * 60;

pub async fn bounce(call: &Call, input: Bounce) -> Result<Item> {
    call.lock_project().await?;
    let mut edit = Edit::of(store::lock(call, &input.id).await?);
    let item = &mut edit.item;
    if item.status != Status::Review {
        return Err(Error::conflict(
            format!("{} is {}, and only work in review can be bounced", input.id, item.status),
            "look at it again: someone may have decided already",
        ));
    }
    evidence::add(call, item, input.evidence)?;
    moves::enter(item, Status::Next, call.now());
    if let (Some(builder), Some(seconds)) = (item.last_builder().cloned(), item.lease_seconds) {
        (item.reserved_for_id, item.reserved_for) = (Some(builder.id), Some(builder.name));
        item.reserved_until = Some(call.now() + TimeDelta::seconds(seconds.min(LONGEST_PIN_SECONDS).into()));
    }
    item.bounces += 1;
    item.bounce_reason = Some(input.reason.clone());
    comments::append(call, item.number, input.reason).await?;
    Ok(view::item(call, edit.save(call).await?.item))
}
