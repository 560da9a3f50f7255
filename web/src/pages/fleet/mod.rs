//! The fleet: who is doing what, why one is idle or stuck, and the seats that agents register on.

mod actions;
mod roster;
mod seats;

use askama::Template;
use graphban_contract::{
    AgentRole, ApiError, Page, Paging, Role,
    fleet::{
        Agent, AgentGroup, Allocation, Committed, Enrolment, Fleet, FleetStatus, Placement, Posture, ProposeAllocation,
        Retired, SeatState,
    },
    limits,
    work::{Clusters, CollisionClusters},
};

pub use self::actions::{commit, issue_seat, retask, retire_wave, revoke_seat};
use self::seats::Wave;
use crate::{
    paging::{Listing, paged},
    problem::Reply,
    shell::Shell,
    visit::Visit,
};

/// The rows of each list beside the roster.
const LISTED: usize = 8;

#[derive(Template)]
#[template(path = "fleet/page.html")]
struct FleetPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    /// Without its agents, which the roster has.
    fleet: Fleet,
    roster: Listing<Agent>,
    waves: Vec<Wave>,
    allocation: Option<Allocation>,
    clusters: Clusters,
    /// The reply that has the measurements of the lane asked for.
    lane: Option<Fleet>,
    outcome: Option<Outcome>,
}

/// What a form did. Only the reply to that form shows it.
enum Outcome {
    Issued(Enrolment),
    Committed(Committed),
    Retired(Retired),
}

impl FleetPage<'_> {
    /// In every group, whichever is shown.
    fn agent_count(&self) -> i64 {
        self.fleet.by_group.values().sum()
    }

    /// How many seats and waves to list.
    fn most_seats(&self) -> usize {
        if self.visit.query.has("seats", "all") { usize::MAX } else { LISTED }
    }

    fn is_cut(&self, list: &str) -> bool {
        self.fleet.shortened.iter().any(|name| name == list)
    }

    /// The proposal's changes of role, which is what committing it sends.
    fn changes(&self) -> Vec<&Placement> {
        let mapping = self.allocation.iter().flat_map(|allocation| &allocation.mapping);
        mapping.filter(|placement| placement.role != placement.current_role).collect()
    }
}

fn fleet_path(visit: &Visit) -> String {
    format!("{}/fleet", visit.project_path())
}

pub async fn page(visit: Visit) -> Reply {
    show(visit, None).await
}

async fn show(mut visit: Visit, outcome: Option<Outcome>) -> Reply {
    visit.path = fleet_path(&visit);
    visit.prefill(&["lane"]);
    let clusters = visit.run(CollisionClusters { status: None, paging: Paging::first(LISTED as u32) });
    let (shell, fleet, clusters, lane) =
        tokio::join!(Shell::load(&visit, "fleet"), fleet_with_allocation(&visit), clusters, lane(&visit));
    let (shell, (mut fleet, allocation), clusters) = (shell?, fleet?, clusters?);
    let lane = visit.or_show_refusal(lane)?.flatten();
    let waves = seats::waves(&fleet);
    let roster = Listing::of_page(
        &visit,
        Page { results: std::mem::take(&mut fleet.agents), total: fleet.total, has_more: fleet.has_more },
    );
    visit.render(&FleetPage { visit: &visit, shell, fleet, roster, waves, allocation, clusters, lane, outcome })
}

async fn fleet_with_allocation(visit: &Visit) -> Result<(Fleet, Option<Allocation>), ApiError> {
    let fleet = roster::fetch(visit).await?;
    let allocation = allocation(visit, &fleet).await?;
    Ok((fleet, allocation))
}

/// Only workers and reviewers are ever given another role, so without them there is nothing to propose.
async fn allocation(visit: &Visit, fleet: &Fleet) -> Result<Option<Allocation>, ApiError> {
    let is_online = |role| fleet.by_role.get(&role).is_some_and(|&count| count > 0);
    if !is_online(AgentRole::Worker) && !is_online(AgentRole::Reviewer) {
        return Ok(None);
    }
    visit.run(ProposeAllocation { paging: Paging::first(limits::PAGE_ROWS) }).await.map(Some)
}

/// A call of its own, so that a lane which is refused doesn't take the roster with it.
async fn lane(visit: &Visit) -> Result<Option<Fleet>, ApiError> {
    let arguments = visit.query.arguments(&[], &["lane"]);
    if arguments.is_empty() {
        return Ok(None);
    }
    visit.submit::<FleetStatus>(paged(arguments, 0, 1)).await.map(Some)
}
