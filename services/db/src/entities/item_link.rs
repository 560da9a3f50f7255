use graphban_contract::{LinkId, OrgId, ProjectId, work::LinkType};
use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "item_links")]
pub struct Model {
    pub org_id: OrgId,
    pub project_id: ProjectId,
    pub a: i32,
    pub b: i32,
    pub r#type: LinkType,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: LinkId,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
