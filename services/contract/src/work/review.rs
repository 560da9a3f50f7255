use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Brief, ClaimTerms, Item, Receipt};
use crate::{
    Access, Audience, ItemId, Method, Operation, Page, Paging, Right, Role, Route, Time, Toolset, Waiver, limits,
};

/// Lease an item in review that you didn't build. You hold one at a time.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ClaimReview {
    pub id: Option<ItemId>,
    #[serde(flatten)]
    pub terms: ClaimTerms,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ClaimedReview {
    pub claimed: bool,
    pub item: Option<Item>,
    pub branch: Option<String>,
    /// Who built it.
    pub worker_agent: Option<String>,
    /// Whether signing off needs a sabotage receipt that the item doesn't have yet.
    pub sabotage_required: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brief: Option<Brief>,
    /// Why there was nothing to claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Operation for ClaimReview {
    const NAME: &str = "claim_review";
    const ROUTE: Route = Route(Method::Post, "/api/claims/review");
    const ACCESS: Access = Access::Project(Right::Write);
    const ROLES: &[Role] = &[Role::Reviewer];
    const WAIVER: Option<Waiver> = Some(Waiver::Claim);
    const TOOLSETS: &[Toolset] = &[Toolset::Reviewer];
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = ClaimedReview;
}

/// Accept work in review. Effort 3 or more needs sabotage evidence: a claim, a mutation that breaks it, tests_failed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignOff {
    pub id: ItemId,
    #[serde(default)]
    #[schemars(length(max = limits::RECEIPTS_PER_CALL))]
    pub evidence: Vec<Receipt>,
}

impl Operation for SignOff {
    const NAME: &str = "sign_off";
    const ROUTE: Route = Route(Method::Post, "/api/items/{id}/sign-off");
    const ACCESS: Access = Access::Project(Right::Write);
    const ROLES: &[Role] = &[Role::Reviewer];
    const TOOLSETS: &[Toolset] = &[Toolset::Reviewer];
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = Item;
}

/// Send work in review back to its builder, with the reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Bounce {
    pub id: ItemId,
    #[schemars(length(min = 1, max = limits::COMMENT))]
    pub reason: String,
    #[serde(default)]
    #[schemars(length(max = limits::RECEIPTS_PER_CALL))]
    pub evidence: Vec<Receipt>,
}

impl Operation for Bounce {
    const NAME: &str = "bounce";
    const ROUTE: Route = Route(Method::Post, "/api/items/{id}/bounce");
    const ACCESS: Access = Access::Project(Right::Write);
    const ROLES: &[Role] = &[Role::Reviewer];
    const TOOLSETS: &[Toolset] = &[Toolset::Reviewer];
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = Item;
}

/// The items in review, those that have waited longest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetReviewQueue {
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    /// `claimed_by` is its reviewer, if it has one.
    #[serde(flatten)]
    pub item: Item,
    pub waiting_since: Time,
    /// For an agent. A person needs no receipt.
    pub sabotage_required: bool,
    pub bounces: i32,
    pub unblocks: i32,
}

impl Operation for GetReviewQueue {
    const NAME: &str = "get_review_queue";
    const ROUTE: Route = Route(Method::Get, "/api/reviews");
    const ACCESS: Access = Access::Project(Right::Read);
    const AUDIENCE: Audience = Audience::Route;
    type Output = Page<Waiting>;
}
