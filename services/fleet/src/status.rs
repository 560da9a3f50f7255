use std::collections::BTreeMap;

use graphban_contract::{
    AgentRole,
    fleet::{Fleet, FleetStatus, Posture},
    work::Collision,
};
use graphban_db::sql;
use graphban_kernel::{
    Call, Result,
    fit::{self, Part},
};

use crate::{
    agent_rows, measurements,
    roster::{self, Member},
    seats,
};

/// The most collisions, seats or measurements in a reply.
const LISTED: usize = 200;

pub async fn fleet_status(call: &Call, input: FleetStatus) -> Result<Fleet> {
    let mut members = roster::read(call).await?;
    let mut by_group = BTreeMap::new();
    members.iter().for_each(|member| *by_group.entry(member.group()).or_default() += 1);
    let active = || members.iter().filter(|member| member.is_active());
    let mut by_role: BTreeMap<AgentRole, i64> = AgentRole::ALL.iter().map(|&role| (role, 0)).collect();
    active().for_each(|member| *by_role.entry(member.role).or_default() += 1);
    let has_roles = active().any(|member| member.key.is_none() && member.role != AgentRole::AllInOne);

    let most = LISTED as i64 + 1;
    let in_review = sql!("SELECT count(*) FROM items WHERE project_id = $1 AND status = 'review'", call.project.id);
    let mut fleet = Fleet {
        agents: Vec::new(),
        online: active().count() as i64,
        total: input.group.map_or(members.len() as i64, |group| by_group.get(&group).copied().unwrap_or(0)),
        has_more: false,
        by_role,
        by_group,
        posture: if has_roles { Posture::Fleet } else { Posture::SingleAgent },
        in_review: call.tx.value(in_review).await?,
        collisions: collisions(call, most).await?,
        seats: seats::visible(call, most).await?,
        measurements: match &input.lane {
            Some(lane) => Some(measurements::in_lane(call, lane, most).await?),
            None => None,
        },
        shortened: Vec::new(),
    };
    members.retain(|member| input.group.is_none_or(|group| member.group() == group));
    if input.by_group {
        members.sort_by_key(Member::group);
    }
    let shown = members.into_iter().skip(input.paging.offset() as usize).take(input.paging.limit() as usize);
    let agents = agent_rows::describe(call, shown.collect(), input.fields).await?;

    // A page has at least one agent, so the lists share what that one leaves.
    let room = (call.reply_bytes() / 5).min(call.reply_bytes().saturating_sub(fit::json_bytes(&agents.first())) / 3);
    let cuts = [
        ("collisions", cut(&mut fleet.collisions, room)),
        ("seats", cut(&mut fleet.seats, room)),
        ("measurements", fleet.measurements.as_mut().is_some_and(|cells| cut(cells, room))),
    ];
    fleet.shortened = cuts.into_iter().filter(|&(_, was_cut)| was_cut).map(|(name, _)| name.to_owned()).collect();

    let page = fit::page(agents, fleet.total, input.paging, call.reply_bytes() - fit::json_bytes(&fleet));
    Ok(Fleet { agents: page.results, has_more: page.has_more, ..fleet })
}

/// Returns whether anything was cut.
fn cut<T>(list: &mut Vec<T>, bytes: usize) -> bool
where
    Vec<T>: Part,
{
    let before = list.len();
    list.truncate(LISTED);
    list.keep_within(bytes) < before
}

async fn collisions(call: &Call, most: i64) -> Result<Vec<Collision>> {
    let select = sql!(
        "SELECT collision_json($2, c)::text FROM live_collisions($1) c ORDER BY at DESC LIMIT $3",
        call.project.id,
        format!("{}-", call.project.tag),
        most,
    );
    Ok(call.tx.json(select).await?)
}
