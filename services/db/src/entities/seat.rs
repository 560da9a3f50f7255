use graphban_contract::{AgentId, KeyId, OrgId, ProjectId, Role, SeatId, Time};
use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "seats")]
pub struct Model {
    pub org_id: OrgId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: SeatId,
    pub project_id: ProjectId,
    pub code_hash: Vec<u8>,
    pub role: Role,
    pub wave: Option<String>,
    pub bound_item: Option<i32>,
    pub minter_id: Uuid,
    pub minter_key_id: Option<KeyId>,
    pub minted_by: String,
    pub sponsors: Vec<Uuid>,
    pub child_key_hash: Option<Vec<u8>>,
    pub parent_key_id: Option<KeyId>,
    pub agent_id: Option<AgentId>,
    pub agent_name: Option<String>,
    pub expires_at: Time,
    pub revoked_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
