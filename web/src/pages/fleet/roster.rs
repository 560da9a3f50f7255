//! The agents, with those that need a person first.

use graphban_contract::{
    AgentRole, ApiError,
    fleet::{Agent, AgentGroup, Fleet, FleetStatus, Refusal},
};
use serde_json::json;

use crate::{paging, visit::Visit};

/// The fleet, with the page of agents that the address asks for.
pub async fn fetch(visit: &Visit) -> Result<Fleet, ApiError> {
    let group = visit.query.get("show").parse::<AgentGroup>().ok();
    let arguments = [("fields", json!("full")), ("by_group", json!(true)), ("group", json!(group))];
    let arguments = arguments.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    visit.submit::<FleetStatus>(paging::as_addressed(visit, arguments)).await
}

pub fn groups(agents: &[Agent]) -> Vec<(AgentGroup, &[Agent])> {
    agents.chunk_by(|a, b| a.group == b.group).map(|agents| (agents[0].group, agents)).collect()
}

/// The vendor and model that it declared.
pub fn make(agent: &Agent) -> String {
    let declared = ["vendor", "model"].into_iter().filter_map(|name| agent.capabilities.get(name)?.as_str());
    declared.collect::<Vec<_>>().join(" / ")
}

/// The roles that it could be given, its own included. Empty if there is no other.
pub fn roles_for(agent: &Agent) -> Vec<AgentRole> {
    let roles: Vec<_> = AgentRole::ALL.iter().copied().filter(|role| role.is_within(&agent.eligible_roles)).collect();
    if agent.registered && !agent.retired && roles.len() > 1 { roles } else { Vec::new() }
}

/// Its last refusal, unless that is why it is idle or stuck.
pub fn untold_refusal(agent: &Agent) -> Option<&Refusal> {
    agent.last_refusal.as_ref().filter(|refusal| !agent.why.as_ref().is_some_and(|why| why.contains(&refusal.message)))
}
