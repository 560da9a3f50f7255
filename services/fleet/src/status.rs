use std::collections::{BTreeMap, HashMap};

use graphban_contract::{
    AgentRole,
    fleet::{Agent, Fleet, FleetStatus, Posture, Refusal},
    work::{Collision, Fields},
};
use graphban_db::sql;
use graphban_kernel::{
    Call, Note, NoteKind, Result,
    fit::{self, Part},
};

use crate::{
    agents, measurements,
    roster::{self, Member},
    seats,
    why::{self, Clues, Why},
};

/// The most collisions, seats or measurements in a reply.
const LISTED: usize = 200;

pub async fn fleet_status(call: &Call, input: FleetStatus) -> Result<Fleet> {
    let members = roster::read(call).await?;
    let active = || members.iter().filter(|member| member.is_active());
    let mut by_role: BTreeMap<AgentRole, i64> = AgentRole::ALL.iter().map(|&role| (role, 0)).collect();
    active().for_each(|member| *by_role.entry(member.role).or_default() += 1);
    let has_roles = active().any(|member| member.is_registered && member.role != AgentRole::AllInOne);

    let most = LISTED as i64 + 1;
    let in_review = sql!("SELECT count(*) FROM items WHERE project_id = $1 AND status = 'review'", call.project.id);
    let mut fleet = Fleet {
        agents: Vec::new(),
        online: active().count() as i64,
        total: members.len() as i64,
        has_more: false,
        by_role,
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
    let shown = members.into_iter().skip(input.paging.offset() as usize).take(input.paging.limit() as usize);
    let agents = describe(call, shown.collect(), input.fields).await?;

    // A page has at least one agent, so the lists share what that one leaves.
    let room = (call.reply_bytes() / 5).min(room_beside(call, agents.first()) / 3);
    let cuts = [
        ("collisions", cut(&mut fleet.collisions, room)),
        ("seats", cut(&mut fleet.seats, room)),
        ("measurements", fleet.measurements.as_mut().is_some_and(|cells| cut(cells, room))),
    ];
    fleet.shortened = cuts.into_iter().filter(|&(_, was_cut)| was_cut).map(|(name, _)| name.to_owned()).collect();

    let page = fit::page(agents, fleet.total, input.paging, call.reply_bytes() - fit::json_bytes(&fleet));
    Ok(Fleet { agents: page.results, has_more: page.has_more, ..fleet })
}

fn room_beside(call: &Call, agent: Option<&Agent>) -> usize {
    call.reply_bytes().saturating_sub(fit::json_bytes(&agent))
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

async fn describe(call: &Call, members: Vec<Member>, fields: Fields) -> Result<Vec<Agent>> {
    let registered = agents::load(call, members.iter().map(|member| member.id).collect()).await?;
    let mut registered: HashMap<_, _> = registered.into_iter().map(|agent| (agent.id.0, agent)).collect();
    let wanted: Vec<_> =
        members.iter().flat_map(|member| [(member.id, NoteKind::Refusal), (member.id, NoteKind::EmptyClaim)]).collect();
    let notes = call.notes(&wanted).await?;
    let described = members.into_iter().zip(notes.chunks_exact(2)).map(|(member, notes)| {
        let agent = registered.remove(&member.id);
        let has_directive = agent.as_ref().is_some_and(|agent| agent.directive.is_some());
        let clues = Clues { has_directive, refusal: notes[0].as_ref(), empty_claim: notes[1].as_ref() };
        view(call, member, agent, &clues, fields)
    });
    described.collect()
}

fn view(call: &Call, mut member: Member, agent: Option<agents::Agent>, clues: &Clues, fields: Fields) -> Result<Agent> {
    let (why, stuck) = match why::explain(&member, clues, call.now()) {
        Why::Fine => (None, false),
        Why::Idle(why) => (Some(why), false),
        Why::Stuck(why) => (Some(why), true),
    };
    let refusal = |note: &Note| {
        Some(Refusal { tool: note.tool.clone(), code: note.code?, message: note.text.clone(), at: note.at })
    };
    let mut holdings: Vec<_> = member.live_leases().map(|lease| lease.id.clone()).collect();
    let agent = agent.as_ref();
    let row = Agent {
        key: member.name,
        label: agent.and_then(|agent| agent.label.clone()),
        registered: member.is_registered,
        active_role: member.role,
        eligible_roles: member.ceiling,
        state: member.state,
        retired: member.is_retired,
        capabilities: agent
            .map(|agent| serde_json::from_value(agent.capabilities.clone()))
            .transpose()?
            .unwrap_or_default(),
        enrolled: agent.is_some_and(|agent| agent.seat_id.is_some()),
        wave: agent.and_then(|agent| agent.wave.clone()),
        worktree: agent.and_then(|agent| agent.worktree.clone()),
        branch: agent.and_then(|agent| agent.branch.clone()),
        last_seen_at: member.last_seen,
        last_refusal: clues.refusal.and_then(refusal),
        holdings: Vec::new(),
        leases: None,
        why,
        stuck,
    };
    let room = (call.reply_bytes() / 10).min(room_beside(call, Some(&row)) / 2);
    holdings.keep_within(room);
    member.leases.keep_within(room);
    Ok(Agent { holdings, leases: (fields == Fields::Full).then_some(member.leases), ..row })
}
