//! Re-tasking. The change binds the agent's very next call, and the news rides on its next reply.

use graphban_contract::{
    AgentRole, ItemId, Role,
    fleet::{AssignRole, CommitAllocation, Committed, Directive, DirectiveType, Retasked},
};
use graphban_db::sql;
use graphban_kernel::{Call, Error, Result, fit::Part, ledger};
use graphban_work::for_fleet;

use crate::agents::{self, Agent};

pub async fn assign_role(call: &Call, input: AssignRole) -> Result<Retasked> {
    call.lock_project().await?;
    let agent = agents::find(call, &input.target_agent_id).await?;
    require_authority(call, &agent, input.role)?;
    if agent.retired_at.is_some() {
        return Err(Error::conflict(format!("{} was retired", agent.name), "issue a new seat with mint_enrolment"));
    }
    let is_change = agent.role != input.role;
    let mut released = if is_change { retask(call, &agent, input.role, input.reason).await? } else { Vec::new() };
    released.keep_within(call.reply_bytes());
    Ok(Retasked { pending: is_change || agent.directive.is_some(), key: agent.name, active_role: input.role, released })
}

pub async fn commit_allocation(call: &Call, input: CommitAllocation) -> Result<Committed> {
    call.lock_project().await?;
    let select = sql!(
        "SELECT holder_id FROM items WHERE project_id = $1 AND holder_id IS NOT NULL AND lease_expires_at > $2",
        call.project.id,
        call.now(),
    );
    let busy: Vec<uuid::Uuid> = call.tx.column(select).await?;
    let mut committed = Committed { retasked: Vec::new(), skipped: Vec::new() };
    for (index, entry) in input.mapping.into_iter().enumerate() {
        let agent =
            agents::find(call, &entry.agent).await.map_err(|error| error.within(format_args!("mapping[{index}]")))?;
        require_authority(call, &agent, entry.role)?;
        if agent.role == entry.role {
            continue;
        }
        if agent.retired_at.is_some() || busy.contains(&agent.id.0) {
            committed.skipped.push(agent.name);
        } else {
            retask(call, &agent, entry.role, Some("a person committed an allocation".to_owned())).await?;
            committed.retasked.push(agent.name);
        }
    }
    Ok(committed)
}

fn require_authority(call: &Call, agent: &Agent, role: AgentRole) -> Result<()> {
    if agent.id.0 == call.caller.id() {
        return Err(Error::unauthorized("an agent can't change its own role", "ask another planner or a person"));
    }
    agents::require_within(role, call.caller.ceiling(), "your")?;
    agents::require_within(role, &agent.ceiling(), &format!("{}'s", agent.name))
}

/// Returns the items that the agent had to give back.
async fn retask(call: &Call, agent: &Agent, role: AgentRole, reason: Option<String>) -> Result<Vec<ItemId>> {
    // Items before the agent's row, as in the agent's own calls, so that the two can't deadlock.
    let released = for_fleet::release_all(call, &[agent.id.0]).await?;
    if !role.roles().contains(&Role::Worker) {
        for_fleet::drop_pins(call, &[agent.id.0]).await?;
    }

    let next = match role {
        AgentRole::Worker | AgentRole::AllInOne => "claim_cluster",
        AgentRole::Reviewer => "claim_review",
        AgentRole::Planner => "fleet_status",
    };
    let next = format!("stop what you were doing, which is no longer yours, and call {next}");
    let directive = Directive { r#type: DirectiveType::RoleChange, role, reason, next };
    let update = sql!(
        "UPDATE agents SET role = $2, directive = $3, version = version + 1 WHERE id = $1",
        agent.id,
        role,
        serde_json::to_value(directive)?,
    );
    call.tx.run(update).await?;
    call.record(&agent.name, ledger::change("role", agent.role.to_string(), role.to_string()));
    call.wake_agent(agent.id);
    Ok(released.items)
}
