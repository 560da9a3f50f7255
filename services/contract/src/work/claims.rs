use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Brief, Item, Relation, Status};
use crate::fleet::AgentState;
use crate::{Access, Effect, ItemId, Method, Operation, Paging, Right, Role, Route, Time, Toolset, Waiver, limits};

/// What every claim takes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ClaimTerms {
    /// Default 3600.
    #[schemars(range(min = 1, max = limits::LEASE_SECONDS))]
    pub lease_seconds: Option<i32>,
    /// Wait up to 25 for work.
    pub wait_seconds: Option<u32>,
    /// Ids to pass over.
    #[serde(default)]
    #[schemars(length(max = limits::ID_LIST))]
    pub skip: Vec<ItemId>,
}

/// What a successful claim adds.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Granted {
    /// What is now reserved for the caller.
    pub areas: Vec<String>,
    pub predicted: bool,
    pub areas_unknown: bool,
    pub brief: Brief,
}

/// Why there was nothing to claim.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NothingToClaim {
    pub reason: String,
    /// The agents whose leases or reservations were in the way.
    pub held_by: Vec<String>,
    /// When the first of those lapses.
    pub frees_at: Option<Time>,
    /// Items pinned to another agent by a bounce.
    pub reserved: Vec<Pin>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    pub id: ItemId,
    pub reserved_for: String,
    pub reserved_until: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ClaimOutcome {
    Granted(Granted),
    Empty(NothingToClaim),
}

/// Claim the top claimable item, or the one named. Returns a brief to start on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ClaimNext {
    pub id: Option<ItemId>,
    #[serde(flatten)]
    pub terms: ClaimTerms,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClaimedItem {
    pub claimed: bool,
    pub item: Option<Item>,
    #[serde(flatten)]
    pub outcome: ClaimOutcome,
}

impl Operation for ClaimNext {
    const NAME: &str = "claim_next";
    const ROUTE: Route = Route(Method::Post, "/api/claims/next");
    const ACCESS: Access = Access::Project(Right::Write);
    const ROLES: &[Role] = &[Role::Worker];
    const WAIVER: Option<Waiver> = Some(Waiver::Claim);
    const TOOLSETS: &[Toolset] = &[Toolset::Worker];
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = ClaimedItem;
}

/// Take work in a fleet: claim the top item and others that touch the same files.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ClaimCluster {
    /// Default 3.
    #[schemars(range(min = 1, max = limits::CLUSTER_ITEMS))]
    pub max_items: Option<usize>,
    #[serde(flatten)]
    pub terms: ClaimTerms,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClaimedCluster {
    pub claimed: bool,
    /// The seed first.
    pub items: Vec<Item>,
    #[serde(flatten)]
    pub outcome: ClaimOutcome,
}

impl Operation for ClaimCluster {
    const NAME: &str = "claim_cluster";
    const ROUTE: Route = Route(Method::Post, "/api/claims/cluster");
    const ACCESS: Access = Access::Project(Right::Write);
    const ROLES: &[Role] = &[Role::Worker];
    const WAIVER: Option<Waiver> = Some(Waiver::Claim);
    const TOOLSETS: &[Toolset] = &[Toolset::Worker];
    type Output = ClaimedCluster;
}

/// Claim the top item and its claimable related work.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NextCluster {
    /// Default 3.
    #[schemars(range(min = 1, max = limits::CLUSTER_ITEMS))]
    pub max_items: Option<usize>,
    #[serde(flatten)]
    pub terms: ClaimTerms,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClaimedNeighbourhood {
    /// How many items were claimed.
    pub claimed: usize,
    pub cluster: Vec<Neighbour>,
    #[serde(flatten)]
    pub outcome: ClaimOutcome,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Neighbour {
    #[serde(flatten)]
    pub item: Item,
    pub seed: bool,
    #[serde(flatten)]
    pub relation: Relation,
}

impl Operation for NextCluster {
    const NAME: &str = "next_cluster";
    const ROUTE: Route = Route(Method::Post, "/api/claims/neighbourhood");
    const ACCESS: Access = Access::Project(Right::Write);
    const ROLES: &[Role] = &[Role::Worker];
    const WAIVER: Option<Waiver> = Some(Waiver::Claim);
    type Output = ClaimedNeighbourhood;
}

/// What claim_next would give you. Claims nothing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuggestNext {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Suggestion {
    pub item: Option<Item>,
    pub reason: Option<String>,
}

impl Operation for SuggestNext {
    const NAME: &str = "suggest_next";
    const ROUTE: Route = Route(Method::Get, "/api/suggestion");
    const ACCESS: Access = Access::Project(Right::Read);
    type Output = Suggestion;
}

/// Groups of ready, unheld items whose files conflict, largest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CollisionClusters {
    /// Group this status instead.
    pub status: Option<Status>,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Clusters {
    pub clusters: Vec<Cluster>,
    pub total: i64,
    pub has_more: bool,
    /// There were more than the 2,000 items that were grouped.
    pub truncated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cluster {
    /// In rank order.
    pub items: Vec<ItemId>,
    pub areas: Vec<String>,
    /// Whether `items` or `areas` lists only the first of them.
    pub shortened: bool,
    pub collides: bool,
    pub predicted: bool,
    pub areas_unknown: bool,
    /// The agents whose reservations conflict with it.
    pub held_by: Vec<String>,
}

impl Operation for CollisionClusters {
    const NAME: &str = "collision_clusters";
    const ROUTE: Route = Route(Method::Get, "/api/clusters");
    const ACCESS: Access = Access::Project(Right::Read);
    type Output = Clusters;
}

/// Renew your leases and presence.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Heartbeat {
    pub id: Option<ItemId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pulse {
    pub state: AgentState,
    pub holdings: Vec<ItemId>,
    pub heartbeat_interval_seconds: u32,
    pub presence_ttl_seconds: u32,
    /// The item that `id` named.
    pub item: Option<Item>,
}

impl Operation for Heartbeat {
    const NAME: &str = "heartbeat";
    const ROUTE: Route = Route(Method::Post, "/api/heartbeat");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Settles;
    const WAIVER: Option<Waiver> = Some(Waiver::Heartbeat);
    const TOOLSETS: &[Toolset] = Toolset::BOTH;
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = Pulse;
}

/// Give back an item that you hold.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReleaseItem {
    pub id: ItemId,
    #[serde(default)]
    pub to_status: ReleaseTo,
    #[schemars(length(max = limits::COMMENT))]
    pub reason: Option<String>,
}

words! {
    #[derive(Default)]
    pub enum ReleaseTo { Backlog, #[default] Next, Blocked }
}

impl From<ReleaseTo> for Status {
    fn from(to: ReleaseTo) -> Self {
        match to {
            ReleaseTo::Backlog => Self::Backlog,
            ReleaseTo::Next => Self::Next,
            ReleaseTo::Blocked => Self::Blocked,
        }
    }
}

impl Operation for ReleaseItem {
    const NAME: &str = "release_item";
    const ROUTE: Route = Route(Method::Post, "/api/items/{id}/release");
    const ACCESS: Access = Access::Project(Right::Write);
    const ROLES: &[Role] = &[Role::Worker, Role::Reviewer];
    const WAIVER: Option<Waiver> = Some(Waiver::SharedKey);
    const TOOLSETS: &[Toolset] = Toolset::BOTH;
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = Item;
}
