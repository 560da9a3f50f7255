use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Access, Audience, Effect, Method, Operation, Right, Route, limits};

/// What a project lets a supervisor launch. An empty list allows all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::FromJsonQueryResult))]
pub struct HarnessPolicy {
    #[serde(default)]
    #[schemars(length(max = limits::TAGS), inner(length(min = 1, max = limits::LABEL)))]
    pub harnesses: Vec<String>,
    #[serde(default)]
    #[schemars(length(max = limits::TAGS), inner(length(min = 1, max = limits::LABEL)))]
    pub vendors: Vec<String>,
    #[serde(default)]
    pub local_models_only: bool,
}

/// Replaces the signed-in person's harness preferences in this org. Each entry names a harness, a model, or both as
/// `harness/model`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetHarnessPreferences {
    /// Never launched on this person's keys.
    #[serde(default)]
    #[schemars(length(max = limits::TAGS), inner(length(min = 1, max = limits::LABEL)))]
    pub excluded: Vec<String>,
    /// Preferred first, where measurements don't decide.
    #[serde(default)]
    #[schemars(length(max = limits::TAGS), inner(length(min = 1, max = limits::LABEL)))]
    pub order: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HarnessPreferences {
    pub excluded: Vec<String>,
    pub order: Vec<String>,
}

impl Operation for SetHarnessPreferences {
    const NAME: &str = "set_harness_preferences";
    const ROUTE: Route = Route(Method::Put, "/api/me/harness-preferences");
    const ACCESS: Access = Access::Org(Right::Write);
    const AUDIENCE: Audience = Audience::People;
    const EFFECT: Effect = Effect::Settles;
    const METERED: bool = false;
    type Output = HarnessPreferences;
}

/// The signed-in person's harness preferences in this org.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetHarnessPreferences {}

impl Operation for GetHarnessPreferences {
    const NAME: &str = "get_harness_preferences";
    const ROUTE: Route = Route(Method::Get, "/api/me/harness-preferences");
    const ACCESS: Access = Access::Org(Right::Read);
    const AUDIENCE: Audience = Audience::People;
    type Output = HarnessPreferences;
}

/// The project's harness policy, and the preferences of the key's owner.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetFleetPolicy {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FleetPolicy {
    pub policy: HarnessPolicy,
    pub preferences: HarnessPreferences,
}

impl Operation for GetFleetPolicy {
    const NAME: &str = "get_fleet_policy";
    const ROUTE: Route = Route(Method::Get, "/api/fleet/policy");
    const ACCESS: Access = Access::Project(Right::Read);
    const AUDIENCE: Audience = Audience::Route;
    type Output = FleetPolicy;
}
