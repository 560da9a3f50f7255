//! One page of the roster, in full.

use std::collections::HashMap;

use graphban_contract::{
    fleet::{Agent, AgentGroup, Lease, Refusal},
    work::{Fields, Status},
};
use graphban_db::sql;
use graphban_kernel::{
    Call, Note, NoteKind, Result,
    fit::{self, Part},
};
use sea_orm::FromQueryResult;

use crate::{
    agents,
    roster::{Held, Member},
    why::{self, Clues},
};

const AREAS_LISTED: i32 = 20;

#[derive(FromQueryResult)]
struct HeldItem {
    number: i32,
    title: String,
    areas: Vec<String>,
}

pub async fn describe(call: &Call, members: Vec<Member>, fields: Fields) -> Result<Vec<Agent>> {
    let registered = agents::load(call, members.iter().map(|member| member.id).collect()).await?;
    let registered: HashMap<_, _> = registered.into_iter().map(|agent| (agent.id.0, agent)).collect();
    let mut items = if fields == Fields::Full { Some(held_items(call, &members).await?) } else { None };
    let kinds = |member: &Member| [(member.id, NoteKind::Refusal), (member.id, NoteKind::EmptyClaim)];
    let notes = call.notes(&members.iter().flat_map(kinds).collect::<Vec<_>>()).await?;

    let described = members.iter().zip(notes.chunks_exact(2)).map(|(member, notes)| {
        let agent = registered.get(&member.id);
        let has_directive = agent.is_some_and(|agent| agent.directive.is_some());
        let mut row = row(
            call,
            member,
            agent,
            &Clues { has_directive, refusal: notes[0].as_ref(), empty_claim: notes[1].as_ref() },
        )?;

        let room = (call.reply_bytes() / 10).min(call.reply_bytes().saturating_sub(fit::json_bytes(&row)) / 2);
        row.holdings = member.live_leases().map(|lease| call.project.item_id(lease.number)).collect();
        row.holdings.keep_within(room);
        if let Some(items) = &mut items {
            let leases = member.leases.iter().filter_map(|held| Some(lease(call, held, items.remove(&held.number)?)));
            row.leases.insert(leases.collect()).keep_within(room);
        }
        Ok(row)
    });
    described.collect()
}

async fn held_items(call: &Call, members: &[Member]) -> Result<HashMap<i32, HeldItem>> {
    let select = sql!(
        "SELECT number, title, areas[:$3] FROM items WHERE project_id = $1 AND number = ANY ($2)",
        call.project.id,
        members.iter().flat_map(|member| &member.leases).map(|lease| lease.number).collect::<Vec<_>>(),
        AREAS_LISTED,
    );
    Ok(call.tx.rows(select).await?.into_iter().map(|item: HeldItem| (item.number, item)).collect())
}

fn lease(call: &Call, held: &Held, item: HeldItem) -> Lease {
    Lease {
        id: call.project.item_id(held.number),
        title: item.title,
        status: held.status,
        expires_at: held.expires_at,
        lapsed: held.lapsed,
        areas: if held.status == Status::Review { Vec::new() } else { item.areas },
    }
}

/// All but what it holds.
fn row(call: &Call, member: &Member, agent: Option<&agents::Agent>, clues: &Clues) -> Result<Agent> {
    let as_a_key = member.key.as_ref().map(|key| (key.name.clone(), key.ceiling.clone()));
    let (key, eligible_roles) =
        agent.map(|agent| (agent.name.clone(), agent.ceiling())).or(as_a_key).unwrap_or_default();
    let refusal = |note: &Note| {
        Some(Refusal { tool: note.tool.clone(), code: note.code?, message: note.text.clone(), at: note.at })
    };
    let capabilities = agent.map(|agent| serde_json::from_value(agent.capabilities.clone())).transpose()?;
    Ok(Agent {
        key,
        label: agent.and_then(|agent| agent.label.clone()),
        registered: agent.is_some(),
        active_role: member.role,
        eligible_roles,
        state: member.state,
        retired: member.is_retired,
        capabilities: capabilities.unwrap_or_default(),
        enrolled: agent.is_some_and(|agent| agent.seat_id.is_some()),
        wave: agent.and_then(|agent| agent.wave.clone()),
        worktree: agent.and_then(|agent| agent.worktree.clone()),
        branch: agent.and_then(|agent| agent.branch.clone()),
        last_seen_at: member.last_call.map(|last_call| last_call.at),
        last_refusal: clues.refusal.and_then(refusal),
        holdings: Vec::new(),
        leases: None,
        why: why::explain(call, member, clues),
        stuck: member.group() == AgentGroup::Stuck,
        group: member.group(),
    })
}
