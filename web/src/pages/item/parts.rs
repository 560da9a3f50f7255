//! Reads an item whose parts may not all fit in one reply.

use graphban_contract::{
    ApiError, ItemId,
    work::{GetItemDetails, ItemDetails},
};

use crate::visit::Visit;

/// Each of these fits in a reply of its own. Saving a shortened one would lose the rest.
const ALWAYS_WHOLE: [&str; 5] = ["description", "blocker", "bounce_reason", "tags", "touchpoints"];

/// Lists without a limit, such as comments, may still be cut short. `more` then says where they go on.
pub async fn load(visit: &Visit, id: &ItemId) -> Result<ItemDetails, ApiError> {
    let mut details = visit.run(GetItemDetails { id: id.clone(), part: None, offset: None }).await?;
    for part in ALWAYS_WHOLE {
        if details.item.more.contains_key(part) {
            show_from(visit, &mut details, part, 0).await?;
        }
    }
    Ok(details)
}

/// Replaces one part with its range from `offset` on.
pub async fn show_from(visit: &Visit, shown: &mut ItemDetails, part: &str, offset: u32) -> Result<(), ApiError> {
    let input = GetItemDetails { id: shown.item.id.clone(), part: Some(part.to_owned()), offset: Some(offset) };
    let mut range = visit.run(input).await?;
    shown.item.more.remove(part);
    shown.item.more.extend(range.item.more.remove_entry(part));
    match part {
        "description" => shown.description = range.description,
        "blocker" => shown.item.blocker = range.item.blocker,
        "bounce_reason" => shown.item.bounce_reason = range.item.bounce_reason,
        "tags" => shown.item.tags = range.item.tags,
        "touchpoints" => shown.item.touchpoints = range.item.touchpoints,
        "evidence" => shown.item.evidence = range.item.evidence,
        "areas" => shown.areas = range.areas,
        "links" => shown.links = range.links,
        "children" => shown.children = range.children,
        "collisions" => shown.collisions = range.collisions,
        "comments" => shown.comments = range.comments,
        "attempts" => shown.attempts = range.attempts,
        _ => {}
    }
    Ok(())
}
