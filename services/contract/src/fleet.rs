//! Agents.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Access, Audience, ItemId, Method, Operation, Page, Paging, Right, Route, Time, Toolset, limits};

pub const HEARTBEAT_INTERVAL_SECONDS: u32 = 50;
/// An agent that has made no call for this long reads as offline.
pub const PRESENCE_TTL_SECONDS: u32 = 150;

words! {
    pub enum AgentState { Working, Idle, Offline }
}

/// Start here, once per process. Pass the returned agent_id on every later call.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RegisterAgent {
    #[schemars(length(min = 1, max = limits::LABEL))]
    pub label: Option<String>,
    /// Such as vendor, model, host, instance.
    pub capabilities: Option<BTreeMap<String, serde_json::Value>>,
    #[schemars(length(max = limits::PATH))]
    pub worktree: Option<String>,
    #[schemars(length(max = limits::PATH))]
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Registration {
    /// Secret, and valid only with the key that registered it.
    pub agent_id: String,
    /// The public name, such as `APP-A7`.
    pub key: String,
    pub heartbeat_interval_seconds: u32,
    pub presence_ttl_seconds: u32,
}

impl Operation for RegisterAgent {
    const NAME: &str = "register_agent";
    const ROUTE: Route = Route(Method::Post, "/api/agents");
    const ACCESS: Access = Access::Project(Right::Write);
    const TOOLSETS: &[Toolset] = Toolset::BOTH;
    type Output = Registration;
}

/// The agents that are online or hold work, registered or not.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAgents {
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    /// The public name, or the key's name for an agent that has not registered.
    pub key: String,
    pub label: Option<String>,
    pub state: AgentState,
    pub last_seen_at: Option<Time>,
    pub holdings: Vec<ItemId>,
}

impl Operation for ListAgents {
    const NAME: &str = "list_agents";
    const ROUTE: Route = Route(Method::Get, "/api/agents");
    const ACCESS: Access = Access::Project(Right::Read);
    const AUDIENCE: Audience = Audience::People;
    type Output = Page<Agent>;
}
