use graphban_contract::{CommentId, OrgId, PersonId, ProjectId, Time};
use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "comments")]
pub struct Model {
    pub org_id: OrgId,
    pub project_id: ProjectId,
    pub number: i32,
    pub at: Time,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: CommentId,
    pub author: String,
    pub person_id: PersonId,
    pub text: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
