use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ItemId, ProjectId, Time, limits};

words! {
    pub enum Status { Backlog, Next, InProgress, Review, Blocked, Done, Cancelled }
}

impl Status {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }

    /// Open, with nobody building or reviewing it.
    pub fn is_unstarted(self) -> bool {
        matches!(self, Self::Backlog | Self::Next | Self::Blocked)
    }
}

words! {
    pub enum Fidelity { Low, High }
}

words! {
    /// What the sign-off relied on. `self` is an agent's own, which the project allowed.
    pub enum Independence {
        Human,
        Credential,
        Seat,
        Declared,
        NoBuilder,
        #[serde(rename = "self")]
        #[strum(serialize = "self")]
        SelfReview,
    }
}

words! {
    #[derive(Default)]
    pub enum EvidenceKind { Test, Url, Screenshot, Health, #[default] Note, Sabotage }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    #[serde(default)]
    pub kind: EvidenceKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::NOTE))]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::URL))]
    pub url: Option<String>,
    /// Sabotage: what should hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::TITLE))]
    pub claim: Option<String>,
    /// Sabotage: what was broken.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::TITLE))]
    pub mutation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests_failed: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub by: String,
    pub at: Time,
    /// Set on a sabotage receipt that a builder gave, which doesn't count towards a sign-off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_a_builder: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PullRequest {
    pub url: String,
    pub number: Option<u32>,
}

/// Where a shortened part goes on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rest {
    /// The characters or entries already given.
    pub offset: usize,
    /// The call that reads the rest.
    pub call: String,
}

/// The parts of a reply that were shortened, by name.
pub type More = BTreeMap<String, Rest>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub id: ItemId,
    pub project_id: ProjectId,
    pub title: String,
    pub status: Status,
    pub priority: i32,
    pub effort: i32,
    pub fidelity: Fidelity,
    pub tags: Vec<String>,
    pub touchpoints: Vec<String>,
    pub assignee: Option<String>,
    pub blocker: Option<String>,
    pub parent: Option<ItemId>,
    pub branch: Option<String>,
    pub pr: Option<PullRequest>,
    pub github_url: Option<String>,
    pub external_ref: Option<String>,
    pub evidence: Vec<Evidence>,
    pub version: i32,
    pub created_at: Time,
    pub updated_at: Time,
    /// Its builder or, in review, its reviewer.
    pub claimed_by: Option<String>,
    /// In the past once the lease has lapsed.
    pub lease_expires_at: Option<Time>,
    pub built_by: Option<String>,
    pub reviewed_by: Option<String>,
    pub independence: Option<Independence>,
    pub bounce_reason: Option<String>,
    pub reserved_for: Option<String>,
    pub reserved_until: Option<Time>,
    #[serde(default)]
    pub more: More,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ItemSummary {
    pub id: ItemId,
    pub title: String,
    pub status: Status,
}

words! {
    #[derive(Default)]
    pub enum Fields { #[default] Compact, Full }
}

/// An item in a list: compact unless the call asked for `fields: "full"`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ItemRow {
    Full(Box<Item>),
    Compact(ItemSummary),
}

impl ItemRow {
    pub fn full(&self) -> Option<&Item> {
        match self {
            Self::Full(item) => Some(item),
            Self::Compact(_) => None,
        }
    }
}

/// Two held items whose areas came to conflict after they were claimed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Collision {
    pub items: [ItemId; 2],
    pub agents: [String; 2],
    pub area: String,
    pub at: Time,
}
