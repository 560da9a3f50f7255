use graphban_contract::work::{ClaimNext, ClaimedItem, SuggestNext, Suggestion};
use graphban_kernel::{Call, Result};

use super::{
    grant,
    queue::{self, Purpose, Top},
};
use crate::items::view;

pub async fn claim_next(call: &Call, input: ClaimNext) -> Result<ClaimedItem> {
    let skip = queue::numbers(call, &input.terms.skip);
    let (mut items, outcome) = match queue::choose(call, input.id.as_ref(), &skip, Purpose::Claim).await? {
        Top::Item(item) => grant::claim(call, vec![*item], &input.terms).await?,
        Top::Nothing(nothing) => grant::nothing(call, nothing, &input.terms),
    };
    Ok(ClaimedItem { claimed: !items.is_empty(), item: items.pop(), outcome })
}

pub async fn suggest_next(call: &Call, _: SuggestNext) -> Result<Suggestion> {
    Ok(match queue::choose(call, None, &[], Purpose::Look).await? {
        Top::Item(item) => Suggestion { item: Some(view::item(call, *item)), reason: None },
        Top::Nothing(nothing) => Suggestion { item: None, reason: Some(nothing.why.reason) },
    })
}
