use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Measurement, Seat};
use crate::ErrorCode;
use crate::work::{Brief, Collision, Fields, Item, Status};
use crate::{Access, AgentRole, Effect, ItemId, Method, Operation, Paging, Right, Role, Route, Time, Toolset, limits};

pub const HEARTBEAT_INTERVAL_SECONDS: u32 = 50;
/// An agent that has made no call for this long reads as offline.
pub const PRESENCE_TTL_SECONDS: u32 = 150;

words! {
    pub enum AgentState { Working, Reviewing, Idle, Offline }
}

impl AgentState {
    /// Of an online agent, from the statuses of the items that it holds.
    pub fn holding(statuses: impl IntoIterator<Item = Status>) -> Self {
        let states =
            statuses.into_iter().map(|status| if status == Status::Review { Self::Reviewing } else { Self::Working });
        states.min().unwrap_or(Self::Idle)
    }
}

words! {
    pub enum DirectiveType { RoleChange, SessionExpired }
}

/// News for an agent. It rides on its next accepted reply, under the name `directive`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Directive {
    pub r#type: DirectiveType,
    pub role: AgentRole,
    pub reason: Option<String>,
    /// What to do now.
    pub next: String,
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
    pub role_hint: Option<AgentRole>,
    /// Your seat, if you were given one.
    #[schemars(length(max = limits::LABEL))]
    pub enrolment_code: Option<String>,
    /// Only for a subagent inside that agent's turn.
    #[schemars(length(max = limits::LABEL))]
    pub parent_agent_id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Registration {
    /// Secret, and valid only with the key that registered it.
    pub agent_id: String,
    /// The public name, such as `APP-A7`.
    pub key: String,
    pub active_role: AgentRole,
    /// The roles that its key allows.
    pub eligible_roles: Vec<Role>,
    /// Whether it holds a seat.
    pub enrolled: bool,
    pub tools_off_limits: Vec<String>,
    pub heartbeat_interval_seconds: u32,
    pub presence_ttl_seconds: u32,
    /// Only on a seat that is bound to an item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assigned: Option<Assignment>,
}

words! {
    pub enum AssignmentState { Claimed, Taken, Unavailable }
}

/// Unless it is `claimed`, the seat is spent and the agent should exit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    pub id: ItemId,
    pub state: AssignmentState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<Item>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brief: Option<Brief>,
    pub held_by: Vec<String>,
    pub reason: Option<String>,
}

impl Operation for RegisterAgent {
    const NAME: &str = "register_agent";
    const ROUTE: Route = Route(Method::Post, "/api/agents");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::IssuesSecret("agent_id");
    const TOOLSETS: &[Toolset] = Toolset::BOTH;
    type Output = Registration;
}

/// The agents with their roles and work, online first, and the seats that you minted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FleetStatus {
    /// Adds this lane's measurements.
    #[schemars(length(min = 1, max = limits::TAG))]
    pub lane: Option<String>,
    /// Only these agents.
    pub group: Option<AgentGroup>,
    /// Order by group, stuck first.
    #[serde(default)]
    pub by_group: bool,
    #[serde(default)]
    pub fields: Fields,
    #[serde(flatten)]
    pub paging: Paging,
}

words! {
    /// Each agent is in the first that suits it. `gone` is offline or retired.
    pub enum AgentGroup {
        Stuck,
        Planners,
        Workers,
        Reviewers,
        #[serde(rename = "all-in-one")]
        #[strum(serialize = "all-in-one")]
        AllInOne,
        Gone,
    }
}

words! {
    pub enum Posture {
        Fleet,
        #[serde(rename = "single-agent")]
        #[strum(serialize = "single-agent")]
        SingleAgent,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fleet {
    pub agents: Vec<Agent>,
    pub online: i64,
    pub total: i64,
    pub has_more: bool,
    /// Online agents.
    pub by_role: BTreeMap<AgentRole, i64>,
    /// Every agent, whatever `group` was asked for. Empty groups are left out.
    pub by_group: BTreeMap<AgentGroup, i64>,
    pub posture: Posture,
    pub in_review: i64,
    /// Those whose two items are both still held, newest first.
    pub collisions: Vec<Collision>,
    /// Newest first. A person sees everyone's.
    pub seats: Vec<Seat>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measurements: Option<Vec<Measurement>>,
    /// Which of `collisions`, `seats` and `measurements` list only their first entries.
    pub shortened: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    /// The public name, or the key's name for an agent that has not registered.
    pub key: String,
    pub label: Option<String>,
    pub registered: bool,
    pub active_role: AgentRole,
    pub eligible_roles: Vec<Role>,
    pub state: AgentState,
    pub retired: bool,
    pub capabilities: BTreeMap<String, serde_json::Value>,
    pub enrolled: bool,
    pub wave: Option<String>,
    pub worktree: Option<String>,
    pub branch: Option<String>,
    pub last_seen_at: Option<Time>,
    pub last_refusal: Option<Refusal>,
    /// The items whose live lease it holds, to build or to review.
    pub holdings: Vec<ItemId>,
    /// With `fields: "full"`: its leases, lapsed ones too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leases: Option<Vec<Lease>>,
    /// Why it is idle or stuck. Null while all is well.
    pub why: Option<String>,
    /// It will get no further, or holds others up, until someone acts or a lease runs out.
    pub stuck: bool,
    pub group: AgentGroup,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Refusal {
    pub tool: String,
    pub code: ErrorCode,
    pub message: String,
    pub at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Lease {
    pub id: ItemId,
    pub title: String,
    /// `review` if the agent is reviewing it, which reserves nothing.
    pub status: Status,
    pub expires_at: Time,
    pub lapsed: bool,
    /// The first 20.
    pub areas: Vec<String>,
}

impl Operation for FleetStatus {
    const NAME: &str = "fleet_status";
    const ROUTE: Route = Route(Method::Get, "/api/fleet");
    const ACCESS: Access = Access::Project(Right::Read);
    type Output = Fleet;
}

/// Give another agent a new role. What it holds returns to the queue.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AssignRole {
    /// Its public name.
    #[schemars(length(min = 1, max = limits::LABEL))]
    pub target_agent_id: String,
    pub role: AgentRole,
    #[schemars(length(max = limits::TITLE))]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Retasked {
    pub key: String,
    pub active_role: AgentRole,
    /// The items that it held or was reviewing.
    pub released: Vec<ItemId>,
    /// Whether it has yet to hear of its role.
    pub pending: bool,
}

impl Operation for AssignRole {
    const NAME: &str = "assign_role";
    const ROUTE: Route = Route(Method::Post, "/api/agents/{target_agent_id}/role");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Destroys;
    const ROLES: &[Role] = &[Role::Planner];
    type Output = Retasked;
}
