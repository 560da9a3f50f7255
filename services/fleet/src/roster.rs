//! Who is in a project now, from presence and from Postgres. Without Redis it is right to the minute.
//!
//! Every agent is read, so this reads as little of each as it takes to count and order them.

use std::collections::HashMap;

use graphban_contract::{
    AgentRole, Role, Time,
    fleet::{AgentGroup, AgentState},
    work::Status,
};
use graphban_db::sql;
use graphban_kernel::{Call, Presence, Result, Sighting};
use sea_orm::FromQueryResult;
use uuid::Uuid;

use crate::agents;

pub struct Member {
    /// The agent's, or its key's if it has not registered.
    pub id: Uuid,
    /// Set if it has not registered.
    pub key: Option<BareKey>,
    pub role: AgentRole,
    pub is_retired: bool,
    pub last_call: Option<Sighting>,
    pub state: AgentState,
    /// Lapsed ones too.
    pub leases: Vec<Held>,
}

pub struct BareKey {
    pub name: String,
    pub ceiling: Vec<Role>,
}

#[derive(FromQueryResult)]
pub struct Held {
    holder_id: Uuid,
    pub number: i32,
    pub status: Status,
    pub expires_at: Time,
    pub lapsed: bool,
}

/// What makes an agent stuck.
pub enum Trouble<'a> {
    SilentWith(&'a Held),
    Lapsed(&'a Held),
    Refused,
}

impl Member {
    /// Online, and able to work.
    pub fn is_active(&self) -> bool {
        self.state != AgentState::Offline && !self.is_retired
    }

    pub fn live_leases(&self) -> impl Iterator<Item = &Held> {
        self.leases.iter().filter(|lease| !lease.lapsed)
    }

    pub fn trouble(&self) -> Option<Trouble<'_>> {
        let silent = self.live_leases().next().filter(|_| self.state == AgentState::Offline).map(Trouble::SilentWith);
        let lapsed = self.leases.iter().find(|lease| lease.lapsed).map(Trouble::Lapsed);
        let was_refused = self.is_active() && self.last_call.is_some_and(|call| call.was_refused);
        silent.or(lapsed).or(was_refused.then_some(Trouble::Refused))
    }

    pub fn group(&self) -> AgentGroup {
        match self.role {
            _ if self.trouble().is_some() => AgentGroup::Stuck,
            _ if !self.is_active() => AgentGroup::Gone,
            AgentRole::Planner => AgentGroup::Planners,
            AgentRole::Worker => AgentGroup::Workers,
            AgentRole::Reviewer => AgentGroup::Reviewers,
            AgentRole::AllInOne => AgentGroup::AllInOne,
        }
    }
}

#[derive(FromQueryResult)]
struct Known {
    id: Uuid,
    is_retired: bool,
    last_call_at: Option<Time>,
    /// An agent has a role, and a key has the other two.
    role: Option<AgentRole>,
    key_name: Option<String>,
    key_roles: Option<Vec<String>>,
}

/// Online first, then oldest first. Those gone for a day that hold nothing are left out.
pub async fn read(call: &Call) -> Result<Vec<Member>> {
    let presence = call.last_seen().await?;
    let mut leases = leases(call).await?;
    let mut known = recent_agents(call).await?;

    // A key is listed while it holds work. A person also sees one that is calling and has registered no agent here.
    let is_shown = |last_call: &Sighting| call.caller.is_person() && Presence::is_online(last_call.at, call.now());
    let holding: Vec<Uuid> = leases.keys().copied().filter(|id| !known.contains_key(id)).collect();
    let calling = presence.iter().filter(|&(id, last_call)| !known.contains_key(id) && is_shown(last_call));
    let calling: Vec<Uuid> = calling.map(|(&id, _)| id).collect();
    known.extend(others(call, holding, calling).await?.into_iter().map(|other| (other.id, other)));

    let member = |known: Known| {
        let stored = known.last_call_at.map(|at| Sighting { at, was_refused: false });
        let last_call = presence.get(&known.id).copied().max(stored);
        let leases = leases.remove(&known.id).unwrap_or_default();
        let state = match last_call.is_some_and(|last_call| Presence::is_online(last_call.at, call.now())) {
            true => AgentState::holding(leases.iter().filter(|lease| !lease.lapsed).map(|lease| lease.status)),
            false => AgentState::Offline,
        };
        let ceiling: Vec<Role> = known.key_roles.iter().flatten().filter_map(|role| role.parse().ok()).collect();
        let role = known.role.unwrap_or_else(|| agents::default_role(&ceiling));
        let key = known.key_name.map(|name| BareKey { name, ceiling });
        Member { id: known.id, key, role, is_retired: known.is_retired, last_call, state, leases }
    };
    let mut members: Vec<Member> = known.into_values().map(member).collect();
    members.sort_by_key(|member| (!member.is_active(), !member.is_active() && member.leases.is_empty(), member.id));
    Ok(members)
}

async fn recent_agents(call: &Call) -> Result<HashMap<Uuid, Known>> {
    let select = sql!(
        "SELECT id, retired_at IS NOT NULL AS is_retired, last_call_at, role, NULL AS key_name, NULL::text[] AS key_roles
         FROM agents WHERE project_id = $1 AND last_call_at > now() - interval '1 day'",
        call.project.id,
    );
    Ok(call.tx.rows(select).await?.into_iter().map(|agent: Known| (agent.id, agent)).collect())
}

/// Keys, and agents that have been silent for over a day.
async fn others(call: &Call, holding: Vec<Uuid>, calling: Vec<Uuid>) -> Result<Vec<Known>> {
    if holding.is_empty() && calling.is_empty() {
        return Ok(Vec::new());
    }
    let select = sql!(
        "SELECT id, retired_at IS NOT NULL AS is_retired, last_call_at, role, NULL AS key_name, NULL AS key_roles
         FROM agents WHERE id = ANY ($2)
         UNION ALL
         SELECT id, false, last_used_at, NULL, name, roles FROM api_keys k
         WHERE id = ANY ($2 || $3) AND (id = ANY ($2) OR NOT EXISTS (
             SELECT FROM agents WHERE project_id = $1 AND last_call_at > now() - interval '1 day' AND key_id = k.id
         ))",
        call.project.id,
        holding,
        calling,
    );
    Ok(call.tx.rows(select).await?)
}

async fn leases(call: &Call) -> Result<HashMap<Uuid, Vec<Held>>> {
    let select = sql!(
        "SELECT holder_id, number, status, lease_expires_at AS expires_at, lease_expires_at <= $2 AS lapsed FROM items
         WHERE project_id = $1 AND holder_id IS NOT NULL",
        call.project.id,
        call.now(),
    );
    let mut held: Vec<Held> = call.tx.rows(select).await?;
    held.sort_by_key(|lease| lease.number);
    let mut leases: HashMap<Uuid, Vec<Held>> = HashMap::new();
    held.into_iter().for_each(|lease| leases.entry(lease.holder_id).or_default().push(lease));
    Ok(leases)
}
