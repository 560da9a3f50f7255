use askama::Template;
use graphban_contract::{
    Page,
    fleet::Agent,
    work::{BacklogRow, GetBacklog, ItemRow, SearchItems, Status},
};

use super::{FILTERS, agents, has_items, search_arguments};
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
    has_items: bool,
}

pub async fn list(mut visit: Visit) -> Reply {
    visit.prefill(FILTERS);
    visit.prefill(&["status"]);
    let items = Listing::fetch::<SearchItems>(&visit, search_arguments(&visit.form));
    let (shell, items, agents) = tokio::join!(Shell::load(&visit, "list"), items, agents(&visit));
    let (shell, agents, items) = (shell?, agents?, visit.or_show_refusal(items)?.unwrap_or_default());
    let has_items = has_items(&visit, items.total > 0).await?;
    visit.render(&ListPage { visit: &visit, shell, filters: visit.query.only(FILTERS), agents, items, has_items })
}

#[derive(Template)]
#[template(path = "tracker/queue.html")]
struct QueuePage<'a> {
    visit: &'a Visit,
    shell: Shell,
    agents: Page<Agent>,
    items: Listing<BacklogRow>,
    has_items: bool,
}

pub async fn queue(mut visit: Visit) -> Reply {
    let arguments = visit.query.with("fields", "full").arguments(&["fields"], &["ready"]);
    let items = Listing::fetch::<GetBacklog>(&visit, arguments);
    let (shell, items, agents) = tokio::join!(Shell::load(&visit, "queue"), items, agents(&visit));
    let (shell, agents, items) = (shell?, agents?, visit.or_show_refusal(items)?.unwrap_or_default());
    let has_items = has_items(&visit, items.total > 0).await?;
    visit.render(&QueuePage { visit: &visit, shell, agents, items, has_items })
}
