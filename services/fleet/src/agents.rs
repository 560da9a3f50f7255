//! Finding registered agents.

use graphban_contract::{AgentRole, Role};
use graphban_db::{entities::agent, sql};
use graphban_kernel::{Call, Error, Result};
use uuid::Uuid;

pub type Agent = agent::Model;

pub fn name(call: &Call, number: i32) -> String {
    format!("{}-A{number}", call.project.tag)
}

/// The agent of this project with that public name, in any case.
pub async fn find(call: &Call, name: &str) -> Result<Agent> {
    let prefix = format!("{}-A", call.project.tag);
    let number = name.trim().to_ascii_uppercase().strip_prefix(&prefix).and_then(|number| number.parse::<i32>().ok());
    let select = sql!("SELECT * FROM agents WHERE project_id = $1 AND number = $2", call.project.id, number);
    // The name isn't repeated, since it may be someone's secret agent_id by mistake.
    let missing =
        || Error::not_found("there is no such agent in this project", "fleet_status lists their public names");
    call.tx.row(select).await?.ok_or_else(missing)
}

pub async fn load(call: &Call, ids: Vec<Uuid>) -> Result<Vec<Agent>> {
    Ok(call.tx.rows(sql!("SELECT * FROM agents WHERE id = ANY ($1) ORDER BY number", ids)).await?)
}

/// The role of an agent that asks for none: all-in-one, else the first that its key allows.
pub fn default_role(ceiling: &[Role]) -> AgentRole {
    let mut by_preference = [AgentRole::AllInOne].into_iter().chain(Role::ALL.iter().map(|&role| role.into()));
    by_preference.find(|role| role.is_within(ceiling)).unwrap_or(AgentRole::Worker)
}

/// `whose` is as in "your key".
pub fn require_within(role: AgentRole, ceiling: &[Role], whose: &str) -> Result<()> {
    if role.is_within(ceiling) {
        return Ok(());
    }
    let allowed = ceiling.iter().map(Role::to_string).collect::<Vec<_>>().join(", ");
    Err(Error::unauthorized(format!("{whose} key may not hold the role {role}"), format!("it allows {allowed}")))
}

/// What a seat or a subagent inherits from this agent: itself, and every agent that it came from.
pub fn lineage(agent: &Agent) -> impl Iterator<Item = Uuid> {
    agent.sponsors.iter().copied().chain([agent.id.0])
}
