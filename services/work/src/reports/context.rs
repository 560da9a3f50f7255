use std::collections::BTreeMap;

use graphban_contract::{
    ProjectId, Role,
    accounts::{ProjectSummary, Scope},
    work::{Context, GetContext, More, Rest, Status},
};
use graphban_db::sql;
use graphban_kernel::{
    Caller, OrgCall, Result, Unit,
    fit::{self, Part},
};
use sea_orm::FromQueryResult;

use crate::items::Stored;

#[derive(FromQueryResult)]
struct Settings {
    name: String,
    invariants: String,
}

/// Every status, with how many items are in it.
pub async fn counts(unit: &Unit, project: ProjectId) -> Result<BTreeMap<Status, i64>> {
    let select = sql!(
        "SELECT (SELECT count(*) FROM items WHERE project_id = $1 AND status = wanted) FROM unnest($2) wanted",
        project,
        Status::ALL.iter().map(Status::to_string).collect::<Vec<_>>(),
    );
    Ok(Status::ALL.iter().copied().zip(unit.tx.column(select).await?).collect())
}

pub async fn get_context(call: &OrgCall, input: GetContext) -> Result<Context> {
    let caller = &call.caller;
    let operations = call.kernel.registry().operations();
    let mut context = Context {
        org: call.tx.value(sql!("SELECT slug FROM orgs")).await?,
        project: None,
        agent: caller.name().to_owned(),
        scopes: caller.scopes().to_vec(),
        roles: caller.roles().to_vec(),
        counts: BTreeMap::new(),
        tool_count: operations.iter().filter(|operation| caller.is_offered(operation, None)).count(),
        invariants: String::new(),
        next: "list_projects, then pass one as project_id; or create_project".to_owned(),
        more: More::new(),
    };
    let Some(project) = &call.project else { return Ok(context) };
    let select = sql!("SELECT name, invariants FROM projects WHERE id = $1", project.id);
    let Some(Settings { name, invariants }) = call.tx.row(select).await? else { return Ok(context) };

    let held = sql!("SELECT * FROM items WHERE project_id = $1 AND holder_id = $2 LIMIT 1", project.id, caller.id());
    context.counts = counts(call, project.id).await?;
    context.next = match call.tx.row(held).await?.map(|item: Stored| (project.item_id(item.number), item.status)) {
        Some((id, Status::Review)) => format!("you are reviewing {id}: sign_off or bounce it"),
        Some((id, _)) => format!("you hold {id}: finish it, then update_item(id={id}, status=review)"),
        None => next_call(caller, &context.counts).to_owned(),
    };
    context.project = Some(ProjectSummary { id: project.id, name, tag: project.tag.clone() });

    let offset = input.offset.unwrap_or(0) as usize;
    context.invariants = invariants;
    context.invariants.skip(offset);
    let excess = fit::json_bytes(&context).saturating_sub(call.reply_bytes());
    for (part, kept) in fit::shorten(vec![("invariants", &mut context.invariants)], excess) {
        let offset = offset + kept;
        context.more.insert(part.to_owned(), Rest { offset, call: format!("get_context(offset={offset})") });
    }
    Ok(context)
}

fn next_call(caller: &Caller, counts: &BTreeMap<Status, i64>) -> &'static str {
    let has_queued_work = counts[&Status::Backlog] + counts[&Status::Next] > 0;
    if !caller.scopes().contains(&Scope::Write) {
        "get_backlog shows the ranked work, and generate_digest the state of it"
    } else if caller.roles().is_empty() {
        "agents with roles share this key: pass your agent_id, or get one from register_agent"
    } else if caller.roles() == [Role::Reviewer] {
        "claim_review"
    } else if counts.values().all(|&count| count == 0) {
        "setup_project lists the first steps"
    } else if !has_queued_work {
        "create_item or plan_items adds work, and generate_digest shows what is under way"
    } else if !caller.roles().contains(&Role::Worker) {
        "propose_allocation suggests who should do what, and mint_enrolment issues seats"
    } else if caller.agent.is_none() {
        "register_agent, then claim_cluster with the agent_id that it returns"
    } else {
        "claim_cluster"
    }
}
