use graphban_contract::{AgentId, AgentRole, KeyId, OrgId, ProjectId, Role, SeatId, Time};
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
    pub key_roles: Vec<String>,
    pub on_child_key: bool,
    pub secret_hash: Vec<u8>,
    pub label: Option<String>,
    pub capabilities: Json,
    pub worktree: Option<String>,
    pub branch: Option<String>,
    pub role: AgentRole,
    pub seat_id: Option<SeatId>,
    pub wave: Option<String>,
    pub bound_item: Option<i32>,
    pub call_tree: Uuid,
    pub sponsors: Vec<Uuid>,
    pub directive: Option<Json>,
    pub retired_at: Option<Time>,
    pub version: i32,
    pub created_at: Time,
    pub last_call_at: Time,
}

impl Model {
    /// The roles that its key allows.
    pub fn ceiling(&self) -> Vec<Role> {
        self.key_roles.iter().filter_map(|role| role.parse().ok()).collect()
    }

    /// A capability such as `vendor`, in a form to compare. What is blank was not declared.
    pub fn declared(&self, capability: &str) -> Option<String> {
        let value = self.capabilities.get(capability).filter(|value| !value.is_null())?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Some(text.trim().to_lowercase()).filter(|text| !text.is_empty())
    }
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
