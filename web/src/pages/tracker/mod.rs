//! The board, the list and the queue. Each does a bounded amount of work, however many items there are.

mod board;
mod lists;

use graphban_contract::{
    ApiError, Page, Paging,
    fleet::{Agent, AgentState, FleetStatus},
    work::{SetupProject, Step, StepStatus},
};
use graphban_kernel::Arguments;
use serde_json::json;

pub use self::{
    board::board,
    lists::{list, queue},
};
use crate::{form::Form, visit::Visit};

/// The filters that the board and the list share, as the address names them.
const FILTERS: &[&str] = &["query", "tags", "claimed_by", "parent"];
const LISTED_AGENTS: u32 = 12;

/// The arguments of `search_items` for these filters.
fn search_arguments(filters: &Form) -> Arguments {
    let mut arguments = filters.arguments(&[], &["query", "claimed_by", "parent", "status"]);
    arguments.insert("tags".to_owned(), json!(filters.list("tags", ',')));
    arguments.insert("fields".to_owned(), json!("full"));
    arguments
}

/// Tells an empty project from filters that match nothing. It asks only when the page has no item to show.
async fn has_items(visit: &Visit, shows_some: bool) -> Result<bool, ApiError> {
    if shows_some {
        return Ok(true);
    }
    let checklist = visit.run(SetupProject {}).await?;
    Ok(checklist.steps.iter().any(|listed| listed.step == Step::FirstItem && listed.status == StepStatus::Done))
}

/// The first of the agents that are online or hold work.
pub async fn agents(visit: &Visit) -> Result<Page<Agent>, ApiError> {
    let mut fleet = visit.run(FleetStatus { paging: Paging::first(LISTED_AGENTS), ..FleetStatus::default() }).await?;
    fleet.agents.retain(|agent| !agent.holdings.is_empty() || (agent.state != AgentState::Offline && !agent.retired));
    Ok(Page { has_more: fleet.online > fleet.agents.len() as i64, total: fleet.online, results: fleet.agents })
}
