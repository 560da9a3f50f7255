use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Access, AgentRole, Audience, Effect, ItemId, Method, Operation, Paging, Right, Route, limits};

/// Suggest a role and a cluster for each online agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ProposeAllocation {
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Allocation {
    pub workers: usize,
    pub reviewers: usize,
    /// Agents whose role would change come first.
    pub mapping: Vec<Placement>,
    pub total: i64,
    pub has_more: bool,
    pub rationale: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Placement {
    pub agent: String,
    pub role: AgentRole,
    pub current_role: AgentRole,
    /// The cluster's first 20 items. It is advice: only a claim takes them.
    pub cluster: Option<Vec<ItemId>>,
}

impl Operation for ProposeAllocation {
    const NAME: &str = "propose_allocation";
    const ROUTE: Route = Route(Method::Get, "/api/fleet/allocation");
    const ACCESS: Access = Access::Project(Right::Read);
    type Output = Allocation;
}

/// Gives several agents new roles at once, as a proposal advised. An agent that has taken work since keeps its role.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CommitAllocation {
    #[schemars(length(min = 1, max = limits::ID_LIST))]
    pub mapping: Vec<NewRole>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NewRole {
    #[schemars(length(min = 1, max = limits::LABEL))]
    pub agent: String,
    pub role: AgentRole,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Committed {
    pub retasked: Vec<String>,
    /// Those that hold work or were retired.
    pub skipped: Vec<String>,
}

impl Operation for CommitAllocation {
    const NAME: &str = "commit_allocation";
    const ROUTE: Route = Route(Method::Post, "/api/fleet/allocation");
    const ACCESS: Access = Access::Project(Right::Write);
    const AUDIENCE: Audience = Audience::People;
    const EFFECT: Effect = Effect::Settles;
    type Output = Committed;
}
