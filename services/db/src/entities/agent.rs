use graphban_contract::{AgentId, KeyId, OrgId, ProjectId, Time};
use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "agents")]
pub struct Model {
    pub org_id: OrgId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AgentId,
    pub project_id: ProjectId,
    pub number: i32,
    pub name: String,
    pub key_id: KeyId,
    pub secret_hash: Vec<u8>,
    pub label: Option<String>,
    pub capabilities: Json,
    pub worktree: Option<String>,
    pub branch: Option<String>,
    pub created_at: Time,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
