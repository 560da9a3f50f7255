//! Who is in a project now, from presence and from Postgres. Without Redis it is right to the minute.

use std::collections::HashMap;

use graphban_contract::{
    AgentRole, Role, Time,
    fleet::{AgentState, Lease},
    work::Status,
};
use graphban_db::sql;
use graphban_kernel::{Call, Presence, Result};
use sea_orm::FromQueryResult;
use uuid::Uuid;

use crate::agents;

const AREAS_LISTED: i32 = 20;

pub struct Member {
    /// The agent's, or its key's if it has not registered.
    pub id: Uuid,
    pub name: String,
    pub role: AgentRole,
    pub ceiling: Vec<Role>,
    pub is_registered: bool,
    pub is_retired: bool,
    pub last_seen: Option<Time>,
    pub state: AgentState,
    /// Lapsed ones too.
    pub leases: Vec<Lease>,
}

impl Member {
    /// Online, and able to work.
    pub fn is_active(&self) -> bool {
        self.state != AgentState::Offline && !self.is_retired
    }

    pub fn live_leases(&self) -> impl Iterator<Item = &Lease> {
        self.leases.iter().filter(|lease| !lease.lapsed)
    }
}

#[derive(FromQueryResult)]
struct Held {
    holder_id: Uuid,
    number: i32,
    title: String,
    status: Status,
    lease_expires_at: Time,
    areas: Vec<String>,
}

#[derive(FromQueryResult)]
struct Known {
    id: Uuid,
    name: String,
    /// Null for a key.
    role: Option<AgentRole>,
    key_roles: Vec<String>,
    is_retired: bool,
    last_call_at: Option<Time>,
}

/// Online first, then oldest first. Those gone for a day that hold nothing are left out.
pub async fn read(call: &Call) -> Result<Vec<Member>> {
    let presence = call.last_seen().await?;
    let mut leases = leases(call).await?;
    // A key is listed while it holds work. A person also sees one that is calling and has registered no agent here.
    let online = presence.iter().filter(|&(_, &at)| call.caller.is_person() && Presence::is_online(at, call.now()));
    let select = sql!(
        "WITH registered AS (
             SELECT * FROM agents WHERE project_id = $1 AND last_call_at > now() - interval '1 day'
             UNION ALL
             SELECT * FROM agents WHERE id = ANY ($2) AND last_call_at <= now() - interval '1 day'
         )
         SELECT id, name, role, key_roles, retired_at IS NOT NULL AS is_retired, last_call_at FROM registered
         UNION ALL
         SELECT id, name, NULL, roles, false, last_used_at FROM api_keys
         WHERE id = ANY ($2 || $3) AND (id = ANY ($2) OR id NOT IN (SELECT key_id FROM registered))",
        call.project.id,
        leases.keys().copied().collect::<Vec<_>>(),
        online.map(|(&id, _)| id).collect::<Vec<_>>(),
    );
    let member = |known: Known| {
        let last_seen = presence.get(&known.id).copied().max(known.last_call_at);
        let leases = leases.remove(&known.id).unwrap_or_default();
        let ceiling: Vec<Role> = known.key_roles.iter().filter_map(|role| role.parse().ok()).collect();
        let state = match last_seen.is_some_and(|at| Presence::is_online(at, call.now())) {
            true => AgentState::holding(leases.iter().filter(|lease| !lease.lapsed).map(|lease| lease.status)),
            false => AgentState::Offline,
        };
        Member {
            id: known.id,
            name: known.name,
            role: known.role.unwrap_or(agents::default_role(&ceiling)),
            ceiling,
            is_registered: known.role.is_some(),
            is_retired: known.is_retired,
            last_seen,
            state,
            leases,
        }
    };
    let mut members: Vec<Member> = call.tx.rows(select).await?.into_iter().map(member).collect();
    members.sort_by_key(|member| (!member.is_active(), !member.is_active() && member.leases.is_empty(), member.id));
    Ok(members)
}

async fn leases(call: &Call) -> Result<HashMap<Uuid, Vec<Lease>>> {
    let select = sql!(
        "SELECT holder_id, number, title, status, lease_expires_at, areas[:$2] FROM items
         WHERE project_id = $1 AND holder_id IS NOT NULL",
        call.project.id,
        AREAS_LISTED,
    );
    let mut held: Vec<Held> = call.tx.rows(select).await?;
    held.sort_by_key(|item| item.number);
    let mut leases: HashMap<Uuid, Vec<Lease>> = HashMap::new();
    for item in held {
        leases.entry(item.holder_id).or_default().push(Lease {
            id: call.project.item_id(item.number),
            title: item.title,
            status: item.status,
            expires_at: item.lease_expires_at,
            lapsed: item.lease_expires_at <= call.now(),
            areas: if item.status == Status::Review { Vec::new() } else { item.areas },
        });
    }
    Ok(leases)
}
