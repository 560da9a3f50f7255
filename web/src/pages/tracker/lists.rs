use askama::Template;
use graphban_contract::{
    Page,
    fleet::Agent,
    work::{BacklogRow, GetBacklog, ItemRow, SearchItems, Status},
};

use super::{FILTERS, agents, search_arguments};
use crate::{form::Form, paging::Listing, problem::Reply, shell::Shell, visit::Visit};

#[derive(Template)]
#[template(path = "tracker/list.html")]
struct ListPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    /// Without the status, which the board has no use for.
    filters: Form,
    agents: Page<Agent>,
    items: Listing<ItemRow>,
}

pub async fn list(mut visit: Visit) -> Reply {
    visit.prefill(FILTERS);
    visit.prefill(&["status"]);
    let section = if visit.form.has("status", Status::Review) { "review" } else { "list" };
    let shell = Shell::load(&visit, section).await?;
    let arguments = search_arguments(&visit.form);
    let items = Listing::load::<SearchItems>(&mut visit, arguments).await?;
    let agents = agents(&visit).await?;
    visit.render(&ListPage { visit: &visit, shell, filters: visit.query.only(FILTERS), agents, items })
}

#[derive(Template)]
#[template(path = "tracker/queue.html")]
struct QueuePage<'a> {
    visit: &'a Visit,
    shell: Shell,
    agents: Page<Agent>,
    items: Listing<BacklogRow>,
}

pub async fn queue(mut visit: Visit) -> Reply {
    let shell = Shell::load(&visit, "queue").await?;
    let arguments = visit.query.with("fields", "full").arguments(&["fields"], &["ready"]);
    let items = Listing::load::<GetBacklog>(&mut visit, arguments).await?;
    let agents = agents(&visit).await?;
    visit.render(&QueuePage { visit: &visit, shell, agents, items })
}
