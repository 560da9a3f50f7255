use graphban_contract::{
    AgentId,
    fleet::{HEARTBEAT_INTERVAL_SECONDS, PRESENCE_TTL_SECONDS, RegisterAgent, Registration},
};
use graphban_db::{entities::agent, sql};
use graphban_kernel::{Call, Error, Result, fit, ledger, secrets};
use sea_orm::{EntityTrait, IntoActiveModel};
use serde_json::Value;

const CAPABILITIES_BYTES: usize = 4_000;

pub async fn register_agent(call: &Call, input: RegisterAgent) -> Result<Registration> {
    let key = call.caller.key().ok_or_else(|| {
        Error::unauthorized("an agent registers with an API key, not a person's token", "make a key on the Keys page")
    })?;
    let capabilities = input.capabilities.unwrap_or_default();
    if fit::json_bytes(&capabilities) > CAPABILITIES_BYTES {
        let problem = format!("takes more than {CAPABILITIES_BYTES} bytes");
        return Err(Error::validation("capabilities", problem, "keep to short facts, such as vendor and model"));
    }

    call.lock_project().await?;
    let latest = sql!("SELECT number FROM agents WHERE project_id = $1 ORDER BY number DESC LIMIT 1", call.project.id);
    let number = call.tx.column::<i32>(latest).await?.pop().unwrap_or(0) + 1;
    let (id, name, secret) =
        (AgentId::generate(), format!("{}-A{number}", call.project.tag), secrets::generate("gb_ag_"));
    call.record(&name, ledger::change("label", Value::Null, input.label.clone()));
    let agent = agent::Model {
        org_id: call.project.org,
        id,
        project_id: call.project.id,
        number,
        name: name.clone(),
        key_id: key.id,
        secret_hash: secrets::hash(&secret),
        label: input.label,
        capabilities: serde_json::to_value(capabilities)?,
        worktree: input.worktree.filter(|text| !text.is_empty()),
        branch: input.branch.filter(|text| !text.is_empty()),
        created_at: call.now(),
    };
    agent::Entity::insert(agent.into_active_model()).exec_without_returning(&call.tx).await?;
    call.kernel.presence().note(call.project.id, id.0, call.now());
    Ok(Registration {
        agent_id: secret,
        key: name,
        heartbeat_interval_seconds: HEARTBEAT_INTERVAL_SECONDS,
        presence_ttl_seconds: PRESENCE_TTL_SECONDS,
    })
}
