//! What is measured: a line for each row of the tables.

use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;
use graphban_contract::{
    Operation,
    accounts::{CreateProject, ListProjects},
    activity::GetActivity,
    fleet::RegisterAgent,
    work::*,
};
use indicatif::HumanCount;
use serde_json::{Value, json};

use crate::{actor::Actor, floor, tenant::CROWD};

/// Many callers at once, each row beside its floor.
fn throughput() -> Vec<(Workload, &'static str)> {
    let claim_and_release = async |a: &mut Actor| Ok(a.claim_and_release::<ClaimNext>().await?.both());
    vec![
        (tool::<GetItemDetails>("", |a| json!({ "id": a.any_item() })), floor::READ),
        (steps("claim_next + release_item", claim_and_release), floor::CLAIM),
        (steps("create_item", async |a| a.create().await).adding(1), floor::CREATE),
    ]
}

/// One caller. Reads come first, then changes, then creates.
#[rustfmt::skip]
fn latency() -> Vec<Workload> {
    let crowded = format!("claim_next, past {} top items that collide with one reservation", HumanCount(CROWD as u64));
    vec![
        tool::<GetContext>("", |_| json!({})),
        tool::<SetupProject>("", |_| json!({})),
        tool::<ListProjects>("", |_| json!({})),
        tool::<GetItemDetails>("", |a| json!({ "id": a.any_item() })),
        tool::<SearchItems>("a rare word", |a| json!({ "query": a.corpus.rare_word() })),
        tool::<SearchItems>("a common word", |a| json!({ "query": a.corpus.common_word() })),
        tool::<SearchItems>("a path", |a| json!({ "query": a.corpus.file() })),
        tool::<SearchItems>("a tag", |a| json!({ "tags": [a.corpus.tag()] })),
        tool::<SearchItems>("a status", |_| json!({ "status": "next" })),
        tool::<SearchItems>("an epic's children", |a| json!({ "parent": a.any_epic() })),
        tool::<SearchItems>("newest first", |_| json!({})),
        tool::<GetBacklog>("", |_| json!({})),
        tool::<SuggestNext>("", |_| json!({})),
        tool::<RelatedWork>("", |a| json!({ "id": a.any_item() })),
        tool::<CollisionClusters>("", |_| json!({})),
        tool::<GenerateDigest>("", |_| json!({})),
        tool::<GetActivity>("", |_| json!({})),
        tool::<GetActivity>("one item", |a| json!({ "id": a.any_item() })),
        steps("claim_next", async |a| Ok(a.claim_and_release::<ClaimNext>().await?.done)),
        steps(&crowded, async |a| Ok(a.claim_and_release::<ClaimNext>().await?.done)).at(Place::CrowdedProject),
        steps("claim_cluster", async |a| Ok(a.claim_and_release::<ClaimCluster>().await?.done)),
        steps("next_cluster", async |a| Ok(a.claim_and_release::<NextCluster>().await?.done)),
        steps("heartbeat", async |a| a.while_holding::<Heartbeat>().await),
        steps("release_item", async |a| Ok(a.claim_and_release::<ClaimNext>().await?.undone)),
        steps("update_item, to review", async |a| a.hand_over().await),
        tool::<UpdateItem>("priority", |a| json!({ "id": a.any_item(), "priority": a.corpus.priority() })),
        tool::<UpdateItem>("description", |a| json!({ "id": a.any_item(), "description": a.corpus.description() })),
        tool::<UpdateItem>("touchpoints", |a| json!({ "id": a.any_item(), "touchpoints": a.corpus.touchpoints() })),
        tool::<AddComment>("", |a| json!({ "id": a.any_item(), "text": a.corpus.description() })),
        steps("link_items", async |a| Ok(a.link_and_unlink().await?.done)),
        steps("unlink_items", async |a| Ok(a.link_and_unlink().await?.undone)),
        steps("create_item", async |a| a.create().await).adding(1),
        steps("plan_items, 10 items", async |a| a.plan(10).await).adding(10),
        tool::<RegisterAgent>("", |_| json!({})).at(Place::ProjectKey),
        tool::<CreateProject>("", |a| a.new_project()).at(Place::SpareOrg),
    ]
}

/// Where a workload's caller works, and as whom.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A registered agent in the project of the stated size.
    Project,
    /// That project's key, with no agent.
    ProjectKey,
    /// A registered agent in a project of its own, which has the same size throughout.
    CrowdedProject,
    /// A key that is bound to no project, in an org that nothing else uses.
    SpareOrg,
}

type Step = dyn for<'a> Fn(&'a mut Actor<'_>) -> LocalBoxFuture<'a, Result<Duration>>;

pub struct Workload {
    pub name: String,
    /// Does the work once, and returns the time to report.
    pub step: Box<Step>,
    pub place: Place,
    /// How many items each step adds to the project.
    pub adds: u32,
}

impl Workload {
    fn adding(self, adds: u32) -> Self {
        Self { adds, ..self }
    }

    fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }
}

fn steps(name: &str, step: impl AsyncFn(&mut Actor) -> Result<Duration> + Copy + 'static) -> Workload {
    let step: Box<Step> = Box::new(move |actor| Box::pin(async move { step(actor).await }));
    Workload { name: name.to_owned(), step, place: Place::Project, adds: 0 }
}

/// A single call. `case` tells the rows of one tool apart.
fn tool<Op: Operation>(case: &str, arguments: fn(&mut Actor) -> Value) -> Workload {
    let name = if case.is_empty() { Op::NAME.to_owned() } else { format!("{}, {case}", Op::NAME) };
    steps(&name, async move |actor| {
        let arguments = arguments(actor);
        actor.caller.time::<Op>(arguments).await
    })
}

pub struct Workloads {
    /// Each with the script of its floor.
    pub throughput: Vec<(Workload, &'static str)>,
    pub latency: Vec<Workload>,
}

impl Workloads {
    /// Those that one of `words` selects, or all if there are none.
    pub fn named(words: &[String]) -> Result<Self> {
        let (mut throughput, mut latency) = (throughput(), latency());
        let selects = |word: &str, table: &str, workload: &Workload| word == table || workload.name.contains(word);
        for word in words {
            if !throughput.iter().any(|(workload, _)| selects(word, "throughput", workload))
                && !latency.iter().any(|workload| selects(word, "latency", workload))
            {
                let names = latency.iter().map(|workload| workload.name.as_str()).collect::<Vec<_>>().join("\n  ");
                bail!("--only {word:?} matches nothing; give throughput, latency, or part of a name:\n  {names}");
            }
        }
        if !words.is_empty() {
            throughput.retain(|(workload, _)| words.iter().any(|word| selects(word, "throughput", workload)));
            latency.retain(|workload| words.iter().any(|word| selects(word, "latency", workload)));
        }
        Ok(Self { throughput, latency })
    }
}
