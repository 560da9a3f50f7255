use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tier;
use crate::{
    Access, Audience, DelegationId, Effect, ItemId, Method, Operation, Right, Role, Route, SeatId, Time, limits,
};

words! {
    pub enum SeatState { Unused, Consumed, Expired, Revoked }
}

/// A seat, never with its code.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Seat {
    pub seat_id: SeatId,
    pub role: Role,
    pub wave: Option<String>,
    pub state: SeatState,
    pub minted_by: String,
    /// The item that it is bound to.
    pub item: Option<ItemId>,
    /// The agent that took it.
    pub agent: Option<String>,
    pub expires_at: Time,
}

/// Issue a seat: a code that registers one agent in that role, once, within 30 minutes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MintEnrolment {
    pub role: Role,
    /// Labels seats to retire together.
    #[schemars(length(min = 1, max = limits::TAG))]
    pub wave: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Enrolment {
    /// Shown once. It is useless without a key for the project.
    pub enrolment_code: String,
    pub seat_id: SeatId,
    pub role: Role,
    pub wave: Option<String>,
    pub expires_at: Time,
}

impl Operation for MintEnrolment {
    const NAME: &str = "mint_enrolment";
    const ROUTE: Route = Route(Method::Post, "/api/fleet/seats");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::IssuesSecret("enrolment_code");
    const ROLES: &[Role] = &[Role::Planner];
    type Output = Enrolment;
}

/// Revoke the seats that you minted, or a wave's. Their agents retire and their work is released.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RetireWave {
    #[schemars(length(min = 1, max = limits::TAG))]
    pub wave: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Retired {
    pub seats_revoked: usize,
    pub agents: usize,
    pub leases_released: usize,
    /// Areas.
    pub reservations_released: usize,
    /// Retired agents that are still online. No process is stopped.
    pub agents_still_running: Vec<String>,
}

impl Operation for RetireWave {
    const NAME: &str = "retire_wave";
    const ROUTE: Route = Route(Method::Post, "/api/fleet/retire");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Destroys;
    const ROLES: &[Role] = &[Role::Planner];
    const METERED: bool = false;
    type Output = Retired;
}

/// Revokes one seat. Its agent retires and its work is released.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RevokeSeat {
    pub seat_id: SeatId,
}

impl Operation for RevokeSeat {
    const NAME: &str = "revoke_seat";
    const ROUTE: Route = Route(Method::Delete, "/api/fleet/seats/{seat_id}");
    const ACCESS: Access = Access::Project(Right::Write);
    const AUDIENCE: Audience = Audience::People;
    const EFFECT: Effect = Effect::Destroys;
    const METERED: bool = false;
    type Output = Retired;
}

/// Trades an unused seat for a child key, which can register on that seat alone and dies with it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CreateChildKey {
    #[schemars(length(min = 1, max = limits::LABEL))]
    pub enrolment_code: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChildKey {
    /// Shown once.
    pub plaintext: String,
    pub seat_id: SeatId,
    pub role: Role,
}

impl Operation for CreateChildKey {
    const NAME: &str = "create_child_key";
    const ROUTE: Route = Route(Method::Post, "/api/fleet/child-keys");
    const ACCESS: Access = Access::Project(Right::Write);
    const AUDIENCE: Audience = Audience::Route;
    const EFFECT: Effect = Effect::IssuesSecret("plaintext");
    type Output = ChildKey;
}

/// Have an item built elsewhere. Returns a worker seat that claims it on registering.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delegate {
    pub id: ItemId,
    /// A kind of work, such as backend.
    #[schemars(length(min = 1, max = limits::TAG))]
    pub lane: String,
    pub tier: Tier,
    /// Default true.
    pub seat: Option<bool>,
    #[schemars(length(max = limits::COMMENT))]
    pub note: Option<String>,
    #[schemars(length(min = 1, max = limits::TAG))]
    pub wave: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delegated {
    pub delegation_id: DelegationId,
    pub id: ItemId,
    pub lane: String,
    pub tier: Tier,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enrolment_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
}

/// An item's latest delegation.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delegation {
    pub delegation_id: DelegationId,
    pub lane: String,
    pub tier: Tier,
    pub by: String,
    pub at: Time,
    /// The agent that registered on its seat.
    pub agent: Option<String>,
}

impl Operation for Delegate {
    const NAME: &str = "delegate";
    const ROUTE: Route = Route(Method::Post, "/api/items/{id}/delegation");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::IssuesSecret("enrolment_code");
    const ROLES: &[Role] = &[Role::Planner];
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = Delegated;
}
