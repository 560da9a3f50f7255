use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::work::Collision;
use crate::{Access, AttemptId, Effect, ItemId, Method, Operation, Right, Role, Route, Time, Waiver, limits};

words! {
    pub enum Tier { Cheap, Frontier }
}

words! {
    pub enum Outcome { Finished, GaveUp, Stuck, BudgetSpent, Crashed, Unreachable, NotStarted }
}

/// Report one supervised run. What is left out is unknown, not 0.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecordAttempt {
    pub id: Option<ItemId>,
    /// The run's agent, by public name.
    #[schemars(length(min = 1, max = limits::LABEL))]
    pub target_agent_id: Option<String>,
    #[serde(flatten)]
    pub run: Run,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    #[schemars(length(min = 1, max = limits::LABEL))]
    pub harness: String,
    #[schemars(length(min = 1, max = limits::LABEL))]
    pub model: String,
    #[schemars(length(min = 1, max = limits::TAG))]
    pub lane: String,
    pub outcome: Outcome,
    /// Default worker.
    pub role: Option<Role>,
    pub tier: Option<Tier>,
    #[schemars(length(max = limits::LABEL))]
    pub harness_version: Option<String>,
    #[schemars(range(min = 0))]
    pub duration_seconds: Option<f64>,
    pub tokens: Option<u64>,
    pub resolution: Option<Resolution>,
    pub diff: Option<Diff>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    /// Rows that each step removed.
    pub dropped: Option<BTreeMap<String, u32>>,
    #[schemars(length(max = limits::TITLE))]
    pub runner_up: Option<String>,
    pub explicit: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    #[schemars(length(max = limits::PATH))]
    pub branch: Option<String>,
    #[schemars(length(max = limits::FILES), inner(length(min = 1, max = limits::PATH)))]
    pub files_changed: Option<Vec<String>>,
    #[schemars(length(max = limits::FILES), inner(length(min = 1, max = limits::PATH)))]
    pub undeclared_files: Option<Vec<String>>,
    #[schemars(length(max = limits::PLAN_ITEMS))]
    pub overlaps: Option<Vec<Overlap>>,
    /// In commits.
    pub trunk_drift: Option<u32>,
    #[schemars(length(max = limits::TITLE))]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Overlap {
    #[schemars(length(min = 1, max = limits::LABEL))]
    pub agent: String,
    #[schemars(length(min = 1, max = limits::FILES), inner(length(min = 1, max = limits::PATH)))]
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecordedAttempt {
    pub attempt_id: AttemptId,
    pub measurement: Measurement,
    /// What the diff's overlaps were recorded as.
    pub collisions: Vec<Collision>,
}

/// A run, as an item's details show it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub attempt_id: AttemptId,
    pub agent: Option<String>,
    pub at: Time,
    #[serde(flatten)]
    pub run: Run,
    /// Whether the diff lists only the first of its files.
    #[serde(default)]
    pub shortened: bool,
}

words! {
    pub enum MeasurementStatus { Measured, Unmeasured }
}

/// How one harness and model do in one lane and role, over their last 50 samples.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Measurement {
    pub lane: String,
    pub role: Role,
    pub harness: String,
    pub model: String,
    /// `unmeasured`, with no figures, below five samples.
    pub status: MeasurementStatus,
    pub samples: usize,
    /// The share of runs signed off without a bounce.
    pub quality: Option<f64>,
    /// The median duration of those that finished.
    pub latency_seconds: Option<f64>,
}

impl Operation for RecordAttempt {
    const NAME: &str = "record_attempt";
    const ROUTE: Route = Route(Method::Post, "/api/fleet/attempts");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Creates;
    const ROLES: &[Role] = &[Role::Planner];
    const WAIVER: Option<Waiver> = Some(Waiver::SharedKey);
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = RecordedAttempt;
}
