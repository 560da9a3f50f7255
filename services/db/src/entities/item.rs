use graphban_contract::{
    OrgId, ProjectId, Time,
    work::{Evidence, Fidelity, Independence, Status},
};
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};

/// The columns that only SQL maintains, such as the rank, are left out.
#[derive(Clone, Debug, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "items")]
pub struct Model {
    pub org_id: OrgId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub project_id: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub number: i32,
    pub title: String,
    pub status: Status,
    pub status_since: Time,
    pub priority: i32,
    pub effort: i32,
    pub fidelity: Fidelity,
    pub tags: Vec<String>,
    pub touchpoints: Vec<String>,
    pub areas: Vec<String>,
    pub assignee: Option<String>,
    pub blocker: Option<String>,
    pub parent: Option<i32>,
    pub ancestors: Vec<i32>,
    pub branch: Option<String>,
    pub pr: Option<String>,
    pub github_url: Option<String>,
    pub external_ref: Option<String>,
    pub evidence: Receipts,
    pub version: i32,
    pub created_at: Time,
    pub updated_at: Time,
    pub holder_id: Option<Uuid>,
    pub claimed_by: Option<String>,
    pub lease_expires_at: Option<Time>,
    pub lease_seconds: Option<i32>,
    pub builders: Builders,
    pub built_by: Option<String>,
    pub reviewed_by: Option<String>,
    pub independence: Option<Independence>,
    pub has_runs: bool,
    pub needs_sabotage: bool,
    pub bounces: i32,
    pub bounce_reason: Option<String>,
    pub reserved_for_id: Option<Uuid>,
    pub reserved_for: Option<String>,
    pub reserved_until: Option<Time>,
    pub waiting: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, FromJsonQueryResult)]
pub struct Receipts(pub Vec<Evidence>);

impl Model {
    pub fn is_ready(&self) -> bool {
        !self.waiting && self.blocker.is_none() && self.status != Status::Blocked
    }

    /// Who holds a lease, to build it or to review it, that has not lapsed.
    pub fn live_holder(&self, now: Time) -> Option<Uuid> {
        self.holder_id.filter(|_| self.lease_expires_at.is_some_and(|expiry| expiry > now))
    }

    /// Whether it has a lease on building, live or lapsed.
    pub fn is_being_built(&self) -> bool {
        self.status == Status::InProgress && self.holder_id.is_some()
    }

    /// Whom a bounce still pins it to.
    pub fn live_pin(&self, now: Time) -> Option<Uuid> {
        self.reserved_for_id.filter(|_| self.reserved_until.is_some_and(|expiry| expiry > now))
    }

    pub fn is_predicted(&self) -> bool {
        self.touchpoints.is_empty()
    }

    pub fn last_builder(&self) -> Option<&Builder> {
        self.builders.0.last()
    }
}

/// Everyone who ever held the item, the latest last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, FromJsonQueryResult)]
pub struct Builders(pub Vec<Builder>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Builder {
    pub id: Uuid,
    pub name: String,
    /// The length of its last lease.
    pub lease_seconds: i32,
    /// How often the item had been bounced when this builder first claimed it.
    pub bounces_before: i32,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
