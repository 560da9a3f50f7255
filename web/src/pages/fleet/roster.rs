//! The agents, with those that need a person first.

use std::collections::{BTreeMap, HashSet};

use futures_util::future::try_join_all;
use graphban_contract::{
    AgentRole, ApiError, Paging,
    fleet::{Agent, AgentState, Fleet, FleetStatus, Refusal},
    limits,
    work::Fields,
};

use crate::{paging::Listing, visit::Visit};

/// A stuck agent may be on any page of `fleet_status`, so all are read, up to this many agents.
pub const MOST_AGENTS: u32 = 2_000;

/// In the order shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Stuck,
    Planners,
    Workers,
    Reviewers,
    AllInOne,
    Gone,
}

impl Group {
    fn of(agent: &Agent) -> Self {
        match agent.active_role {
            _ if agent.stuck => Self::Stuck,
            _ if agent.retired || agent.state == AgentState::Offline => Self::Gone,
            AgentRole::Planner => Self::Planners,
            AgentRole::Worker => Self::Workers,
            AgentRole::Reviewer => Self::Reviewers,
            AgentRole::AllInOne => Self::AllInOne,
        }
    }

    /// How the address names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stuck => "stuck",
            Self::Planners => "planners",
            Self::Workers => "workers",
            Self::Reviewers => "reviewers",
            Self::AllInOne => "all-in-one",
            Self::Gone => "gone",
        }
    }
}

pub struct Roster {
    /// Of every group that has an agent.
    pub sizes: BTreeMap<Group, usize>,
    /// The page that the address asks for.
    pub agents: Listing<Agent>,
}

impl Roster {
    pub fn arrange(visit: &Visit, mut agents: Vec<Agent>) -> Self {
        let mut sizes = BTreeMap::new();
        agents.iter().for_each(|agent| *sizes.entry(Group::of(agent)).or_default() += 1);
        if let Some(only) = visit.query.filled("show") {
            agents.retain(|agent| Group::of(agent).name() == only);
        }
        agents.sort_by_key(Group::of);
        Self { sizes, agents: Listing::of_all(visit, agents) }
    }

    pub fn groups(&self) -> Vec<(Group, &[Agent])> {
        let groups = self.agents.rows.chunk_by(|a, b| Group::of(a) == Group::of(b));
        groups.map(|agents| (Group::of(&agents[0]), agents)).collect()
    }
}

/// The agents that follow the first stretch.
pub async fn all_after(visit: &Visit, first: &Fleet) -> Result<Vec<Agent>, ApiError> {
    let offsets = (0..MOST_AGENTS.min(first.total as u32)).step_by(limits::PAGE_ROWS as usize).skip(1);
    let later = try_join_all(offsets.map(|offset| stretch(visit, offset))).await?;
    // An agent that goes offline between two calls moves down the list, and is read twice.
    let mut seen: HashSet<_> = first.agents.iter().map(|agent| agent.key.clone()).collect();
    let agents = later.into_iter().flat_map(|fleet| fleet.agents);
    Ok(agents.filter(|agent| !agent.registered || seen.insert(agent.key.clone())).collect())
}

/// A full page of agents, also when they are too large for one reply.
pub async fn stretch(visit: &Visit, offset: u32) -> Result<Fleet, ApiError> {
    let after = |read: u32| {
        let paging = Paging { limit: Some(limits::PAGE_ROWS - read), offset: Some(offset + read) };
        visit.run(FleetStatus { lane: None, fields: Fields::Full, paging })
    };
    let mut fleet = after(0).await?;
    while fleet.has_more && fleet.agents.len() < limits::PAGE_ROWS as usize {
        let rest = after(fleet.agents.len() as u32).await?;
        fleet.has_more = rest.has_more && !rest.agents.is_empty();
        fleet.agents.extend(rest.agents);
    }
    Ok(fleet)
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
