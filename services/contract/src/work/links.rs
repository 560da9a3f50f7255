use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fields, ItemRow, Status};
use crate::{Access, Effect, ItemId, LinkId, Method, Operation, Page, Paging, Right, Route, Toolset, limits};

words! {
    #[derive(Default)]
    pub enum LinkType { #[default] Dependency, Code, Semantic, Tag }
}

/// Link two items. A dependency means that a waits on b.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LinkItems {
    pub a: ItemId,
    pub b: ItemId,
    #[serde(default)]
    pub r#type: LinkType,
    #[schemars(length(max = limits::NOTE))]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub id: LinkId,
    pub a: ItemId,
    pub b: ItemId,
    pub r#type: LinkType,
    pub reason: Option<String>,
}

/// A link, with the item at its other end.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LinkedItem {
    #[serde(flatten)]
    pub link: Link,
    pub other: ItemId,
    pub title: String,
    pub status: Status,
}

impl Operation for LinkItems {
    const NAME: &str = "link_items";
    const ROUTE: Route = Route(Method::Post, "/api/links");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Settles;
    const TOOLSETS: &[Toolset] = &[Toolset::Worker];
    const ITEM_ARGUMENTS: &[&str] = &["a"];
    type Output = Link;
}

/// Remove a link, or without type every link from a to b.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UnlinkItems {
    pub a: ItemId,
    pub b: ItemId,
    pub r#type: Option<LinkType>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unlinked {
    pub removed: usize,
}

impl Operation for UnlinkItems {
    const NAME: &str = "unlink_items";
    const ROUTE: Route = Route(Method::Delete, "/api/links");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Destroys;
    const ITEM_ARGUMENTS: &[&str] = &["a"];
    type Output = Unlinked;
}

/// Items linked to this one or touching nearby files, open ones first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RelatedWork {
    pub id: ItemId,
    #[serde(default)]
    pub fields: Fields,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Relation {
    /// Its areas that conflict with the other item's, or sit beside them. At most ten are listed.
    pub shared: Vec<String>,
    pub link_types: Vec<LinkType>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RelatedRow {
    #[serde(flatten)]
    pub item: ItemRow,
    #[serde(flatten)]
    pub relation: Relation,
    pub conflicts: bool,
    pub score: usize,
}

impl Operation for RelatedWork {
    const NAME: &str = "related_work";
    const ROUTE: Route = Route(Method::Get, "/api/items/{id}/related");
    const ACCESS: Access = Access::Project(Right::Read);
    const TOOLSETS: &[Toolset] = Toolset::BOTH;
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = Page<RelatedRow>;
}
