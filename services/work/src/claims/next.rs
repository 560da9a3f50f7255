use graphban_contract::work::{ClaimNext, ClaimedItem, SuggestNext, Suggestion};
use graphban_kernel::{Call, Result};

use super::{
    claimable, grant,
    queue::{self, Purpose, Top},
};
use crate::items::{store, view};

pub async fn claim_next(call: &Call, input: ClaimNext) -> Result<ClaimedItem> {
    let top = match &input.id {
        None => queue::top(call, &queue::numbers(call, &input.terms.skip), Purpose::Claim).await?,
        Some(id) => {
            call.lock_project().await?;
            let item = store::find(call, id).await?;
            let is_held_already = item.live_holder(call.now()) == Some(call.caller.id());
            match claimable::check(call, &item).await? {
                Some(obstacle) if !is_held_already => Top::Nothing(obstacle.into()),
                _ => Top::Item(Box::new(item)),
            }
        }
    };
    let (mut items, outcome) = match top {
        Top::Item(item) if item.live_holder(call.now()).is_some() => grant::again(call, *item).await?,
        Top::Item(item) => grant::claim(call, vec![*item], &input.terms).await?,
        Top::Nothing(nothing) => grant::nothing(call, nothing, &input.terms),
    };
    Ok(ClaimedItem { claimed: !items.is_empty(), item: items.pop(), outcome })
}

pub async fn suggest_next(call: &Call, _: SuggestNext) -> Result<Suggestion> {
    Ok(match queue::top(call, &[], Purpose::Look).await? {
        Top::Item(item) => Suggestion { item: Some(view::item(call, *item)), reason: None },
        Top::Nothing(nothing) => Suggestion { item: None, reason: Some(nothing.why.reason) },
    })
}
