use std::collections::BTreeSet;

use graphban_contract::{
    AgentId, AgentRole, Audience,
    fleet::{HEARTBEAT_INTERVAL_SECONDS, PRESENCE_TTL_SECONDS, RegisterAgent, Registration},
};
use graphban_db::{
    entities::{agent, seat},
    sql,
};
use graphban_kernel::{Call, Error, Key, Result, fit, ledger, secrets};
use graphban_work::for_fleet;
use sea_orm::{EntityTrait, IntoActiveModel};

use crate::{
    agents::{self, Agent},
    seats,
};

const CAPABILITIES_BYTES: usize = 4_000;
const SECRET_PREFIX: &str = "gb_ag_";

pub async fn register_agent(call: &Call, input: RegisterAgent) -> Result<Registration> {
    let key = call.caller.key().ok_or_else(|| {
        Error::unauthorized("an agent registers with an API key, not a person's token", "make a key on the Keys page")
    })?;
    if fit::json_bytes(&input.capabilities) > CAPABILITIES_BYTES {
        let problem = format!("takes more than {CAPABILITIES_BYTES} bytes");
        return Err(Error::validation("capabilities", problem, "keep to short facts, such as vendor and model"));
    }

    call.lock_project().await?;
    let seat = match (given(input.enrolment_code.clone()), key.seat) {
        (Some(code), _) => Some(seats::unused(call, &code).await?),
        (None, Some(_)) => {
            return Err(Error::unauthorized(
                "a child key registers only on its own seat",
                "pass that seat's enrolment_code",
            ));
        }
        (None, None) => None,
    };
    let role =
        seat.as_ref().map(|seat| seat.role.into()).or(input.role_hint).unwrap_or(agents::default_role(&key.roles));
    agents::require_within(role, &key.roles, "this")?;

    let secret = secrets::generate(SECRET_PREFIX);
    let agent = insert(call, key, input, role, seat.as_ref(), &secret).await?;
    call.record(&agent.name, ledger::change("role", (), role.to_string()));
    if let Some(seat) = &seat {
        seats::consume(call, seat, &agent).await?;
    }
    let assigned = match agent.bound_item {
        Some(number) => Some(for_fleet::claim_assigned(&call.as_agent(as_caller(&agent)), number).await?),
        None => None,
    };
    call.kernel.presence().note(call.project.id, agent.id.0, call.now());

    let tools = call.kernel.registry().operations().iter().filter(|operation| operation.audience == Audience::Tool);
    Ok(Registration {
        agent_id: secret,
        key: agent.name,
        active_role: role,
        eligible_roles: key.roles.clone(),
        enrolled: seat.is_some(),
        tools_off_limits: tools
            .filter(|tool| !tool.is_open_to(role.roles()))
            .map(|tool| tool.name.to_owned())
            .collect(),
        heartbeat_interval_seconds: HEARTBEAT_INTERVAL_SECONDS,
        presence_ttl_seconds: PRESENCE_TTL_SECONDS,
        assigned,
    })
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

async fn insert(
    call: &Call,
    key: &Key,
    input: RegisterAgent,
    role: AgentRole,
    seat: Option<&seat::Model>,
    secret: &str,
) -> Result<Agent> {
    let parent = match given(input.parent_agent_id) {
        Some(name_or_id) => Some(find_parent(call, &name_or_id).await?),
        None => None,
    };
    let from_seat = seat.into_iter().flat_map(|seat| seat.sponsors.iter().copied());
    let sponsors: BTreeSet<_> = parent.iter().flat_map(agents::lineage).chain(from_seat).collect();

    let latest = sql!("SELECT number FROM agents WHERE project_id = $1 ORDER BY number DESC LIMIT 1", call.project.id);
    let (id, number) = (AgentId::generate(), call.tx.column::<i32>(latest).await?.pop().unwrap_or(0) + 1);
    let agent = Agent {
        org_id: call.project.org,
        id,
        project_id: call.project.id,
        number,
        name: agents::name(call, number),
        key_id: key.id,
        key_roles: key.roles.iter().map(ToString::to_string).collect(),
        on_child_key: key.seat.is_some(),
        secret_hash: secrets::hash(secret),
        label: input.label,
        capabilities: serde_json::to_value(input.capabilities.unwrap_or_default())?,
        worktree: given(input.worktree),
        branch: given(input.branch),
        role,
        seat_id: seat.map(|seat| seat.id),
        wave: seat.and_then(|seat| seat.wave.clone()),
        bound_item: seat.and_then(|seat| seat.bound_item),
        call_tree: parent.map_or(id.0, |parent| parent.call_tree),
        sponsors: sponsors.into_iter().collect(),
        directive: None,
        retired_at: None,
        version: 1,
        created_at: call.now(),
        last_call_at: call.now(),
    };
    agent::Entity::insert(agent.clone().into_active_model()).exec_without_returning(&call.tx).await?;
    Ok(agent)
}

async fn find_parent(call: &Call, name_or_id: &str) -> Result<Agent> {
    let by_id = sql!(
        "SELECT * FROM agents WHERE project_id = $1 AND secret_hash = $2",
        call.project.id,
        secrets::hash(name_or_id)
    );
    match call.tx.row(by_id).await? {
        Some(parent) => Ok(parent),
        None => agents::find(call, name_or_id).await.map_err(|error| error.within("`parent_agent_id`")),
    }
}

fn as_caller(agent: &Agent) -> graphban_kernel::Agent {
    graphban_kernel::Agent {
        id: agent.id,
        name: agent.name.clone(),
        project: agent.project_id,
        branch: agent.branch.clone(),
        role: agent.role,
        bound_item: agent.bound_item,
        version: agent.version,
        is_retired: false,
        has_directive: false,
        last_call_at: agent.last_call_at,
    }
}
