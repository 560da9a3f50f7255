use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Collision, Fidelity, Item, ItemSummary, Receipt, Status};
use crate::{Access, Audience, Done, Effect, ItemId, Method, Operation, Right, Route, Toolset, limits};

/// What both creating and updating an item may set.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ItemFields {
    /// Markdown.
    #[schemars(length(max = limits::DESCRIPTION))]
    pub description: Option<String>,
    pub status: Option<Status>,
    /// 0 (most urgent) to 4.
    #[schemars(range(min = 0, max = 4))]
    pub priority: Option<i32>,
    #[schemars(range(min = 0, max = limits::EFFORT))]
    pub effort: Option<i32>,
    pub fidelity: Option<Fidelity>,
    #[schemars(length(max = limits::TAGS), inner(length(min = 1, max = limits::TAG)))]
    pub tags: Option<Vec<String>>,
    /// Files, globs or directories it changes.
    #[schemars(length(max = limits::TOUCHPOINTS), inner(length(min = 1, max = limits::PATH)))]
    pub touchpoints: Option<Vec<String>>,
    #[schemars(length(max = limits::LABEL))]
    pub assignee: Option<String>,
    /// Why it can't proceed.
    #[schemars(length(max = limits::COMMENT))]
    pub blocker: Option<String>,
    /// Its epic's id.
    #[schemars(length(max = limits::LABEL))]
    pub parent: Option<String>,
    #[schemars(length(max = limits::PATH))]
    pub branch: Option<String>,
    /// URL.
    #[schemars(length(max = limits::URL))]
    pub pr: Option<String>,
    #[schemars(length(max = limits::URL))]
    pub github_url: Option<String>,
    #[schemars(length(max = limits::TITLE))]
    pub external_ref: Option<String>,
    #[schemars(length(max = limits::RECEIPTS_PER_CALL))]
    pub evidence: Option<Vec<Receipt>>,
}

/// Create an item. Declare touchpoints so that agents don't collide.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CreateItem {
    #[schemars(length(min = 1, max = limits::TITLE))]
    pub title: String,
    #[serde(flatten)]
    pub fields: ItemFields,
    /// Ids it waits on.
    #[serde(default)]
    #[schemars(length(max = limits::ID_LIST), inner(length(min = 1, max = limits::LABEL)))]
    pub depends_on: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CreatedItem {
    #[serde(flatten)]
    pub item: Item,
    /// Open items with nearly the same title. A warning only.
    pub possible_duplicates: Vec<ItemSummary>,
}

impl Operation for CreateItem {
    const NAME: &str = "create_item";
    const ROUTE: Route = Route(Method::Post, "/api/items");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Creates;
    const TOOLSETS: &[Toolset] = Toolset::BOTH;
    const ITEM_ARGUMENTS: &[&str] = &["parent"];
    type Output = CreatedItem;
}

/// Create items as create_item does, all or none. depends_on and parent take refs or ids.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanItems {
    #[schemars(length(min = 1, max = limits::PLAN_ITEMS))]
    pub items: Vec<PlanEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanEntry {
    #[schemars(length(min = 1, max = limits::TAG))]
    pub r#ref: String,
    #[serde(flatten)]
    pub item: CreateItem,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// In the order given.
    pub created: Vec<PlannedItem>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlannedItem {
    pub r#ref: String,
    pub id: ItemId,
}

impl Operation for PlanItems {
    const NAME: &str = "plan_items";
    const ROUTE: Route = Route(Method::Post, "/api/plans");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Creates;
    type Output = Plan;
}

/// Change the fields given. Status review hands your work over. Lists are replaced, evidence is added, "" clears.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UpdateItem {
    pub id: ItemId,
    /// Refuse if it changed since.
    pub version: Option<i32>,
    #[schemars(length(min = 1, max = limits::TITLE))]
    pub title: Option<String>,
    #[serde(flatten)]
    pub fields: ItemFields,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UpdatedItem {
    #[serde(flatten)]
    pub item: Item,
    /// Other agents' work that this item's new areas conflict with. Both keep working.
    pub collisions: Vec<Collision>,
}

impl Operation for UpdateItem {
    const NAME: &str = "update_item";
    const ROUTE: Route = Route(Method::Patch, "/api/items/{id}");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Destroys;
    const TOOLSETS: &[Toolset] = &[Toolset::Worker];
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = UpdatedItem;
}

/// Deletes an item and blanks its text in the ledger. Without `confirm`, the refusal says what would go.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeleteItem {
    pub id: ItemId,
    #[serde(default)]
    pub confirm: bool,
}

impl Operation for DeleteItem {
    const NAME: &str = "delete_item";
    const ROUTE: Route = Route(Method::Delete, "/api/items/{id}");
    const ACCESS: Access = Access::Project(Right::Write);
    const AUDIENCE: Audience = Audience::People;
    const EFFECT: Effect = Effect::Destroys;
    const METERED: bool = false;
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = Done;
}
