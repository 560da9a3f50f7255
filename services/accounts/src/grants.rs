//! The project access that a member has, or an invitation offers.

use std::{
    collections::{BTreeMap, HashMap},
    hash::Hash,
};

use graphban_contract::{
    InvitationId, PersonId, ProjectId,
    accounts::{ProjectAccess, ProjectGrant},
    activity::Changes,
};
use graphban_db::sql;
use graphban_kernel::{Error, Result, Unit, ledger};
use sea_orm::FromQueryResult;
use serde_json::to_value;
use uuid::Uuid;

/// Replaces a member's access, and returns the change.
pub(crate) async fn replace(
    unit: &Unit,
    person: PersonId,
    before: &[ProjectGrant],
    after: &[ProjectGrant],
) -> Result<Changes> {
    let changes = compare(unit, before, after).await?;
    if !changes.is_empty() {
        unit.tx.run(sql!("DELETE FROM project_members WHERE person_id = $1", person)).await?;
        let insert = sql!(
            "INSERT INTO project_members (org_id, person_id, project_id, access)
             SELECT current_org(), $1, * FROM jsonb_to_recordset($2) AS granted (project_id uuid, access text)",
            person,
            to_value(after)?,
        );
        unit.tx.run(insert).await?;
    }
    Ok(changes)
}

/// Attaches access to a new invitation, and returns it as a change.
pub(crate) async fn offer(unit: &Unit, invitation: InvitationId, grants: &[ProjectGrant]) -> Result<Changes> {
    let changes = compare(unit, &[], grants).await?;
    let insert = sql!(
        "INSERT INTO invitation_projects (org_id, invitation_id, project_id, access)
         SELECT current_org(), $1, * FROM jsonb_to_recordset($2) AS granted (project_id uuid, access text)",
        invitation,
        to_value(grants)?,
    );
    unit.tx.run(insert).await?;
    Ok(changes)
}

pub(crate) async fn of_invitation(unit: &Unit, invitation: InvitationId) -> Result<Vec<ProjectGrant>> {
    Ok(of_invitations(unit, vec![invitation]).await?.into_values().next().unwrap_or_default())
}

pub(crate) async fn of_invitations(
    unit: &Unit,
    ids: Vec<InvitationId>,
) -> Result<HashMap<InvitationId, Vec<ProjectGrant>>> {
    let select = sql!(
        "SELECT invitation_id AS holder, project_id, access FROM invitation_projects
         WHERE invitation_id = ANY ($1) ORDER BY project_id",
        ids.iter().map(|id| id.0).collect::<Vec<_>>(),
    );
    Ok(by_holder(unit.tx.rows(select).await?, InvitationId))
}

pub(crate) async fn of_members(unit: &Unit, ids: Vec<PersonId>) -> Result<HashMap<PersonId, Vec<ProjectGrant>>> {
    let select = sql!(
        "SELECT person_id AS holder, project_id, access FROM project_members
         WHERE person_id = ANY ($1) ORDER BY project_id",
        ids.iter().map(|id| id.0).collect::<Vec<_>>(),
    );
    Ok(by_holder(unit.tx.rows(select).await?, PersonId))
}

#[derive(FromQueryResult)]
struct Held {
    holder: Uuid,
    project_id: ProjectId,
    access: ProjectAccess,
}

fn by_holder<Id: Eq + Hash>(rows: Vec<Held>, id: fn(Uuid) -> Id) -> HashMap<Id, Vec<ProjectGrant>> {
    let mut grants: HashMap<Id, Vec<_>> = HashMap::new();
    for Held { holder, project_id, access } in rows {
        grants.entry(id(holder)).or_default().push(ProjectGrant { project_id, access });
    }
    grants
}

/// Checks `after`, and says by project tag how it differs from `before`.
async fn compare(unit: &Unit, before: &[ProjectGrant], after: &[ProjectGrant]) -> Result<Changes> {
    #[derive(FromQueryResult)]
    struct Tagged {
        id: ProjectId,
        tag: String,
    }

    let ids: Vec<_> = before.iter().chain(after).map(|grant| grant.project_id.0).collect();
    let rows = unit.tx.rows(sql!("SELECT id, tag FROM projects WHERE id = ANY ($1)", ids)).await?;
    let tags: HashMap<_, _> = rows.into_iter().map(|Tagged { id, tag }| (id, tag)).collect();

    let from: BTreeMap<_, _> =
        before.iter().filter_map(|grant| Some((tags.get(&grant.project_id)?, grant.access))).collect();
    let mut to = BTreeMap::new();
    for (index, grant) in after.iter().enumerate() {
        let place = format!("projects[{index}]");
        let tag = tags.get(&grant.project_id).ok_or_else(|| Error::no_such_project().within(&place))?;
        if to.insert(tag, grant.access).is_some() {
            return Err(Error::validation(&place, format_args!("names {tag} again"), "list each project once"));
        }
    }
    Ok(if from == to { Changes::new() } else { ledger::change("projects", to_value(from)?, to_value(to)?) })
}
