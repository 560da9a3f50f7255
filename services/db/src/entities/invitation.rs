use graphban_contract::{InvitationId, OrgId, PersonId, Time, accounts::OrgRole};
use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "invitations")]
pub struct Model {
    pub org_id: OrgId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: InvitationId,
    pub invited_by: PersonId,
    pub email: String,
    pub role: OrgRole,
    pub token_hash: Vec<u8>,
    pub expires_at: Time,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
