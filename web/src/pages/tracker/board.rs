use askama::Template;
use futures_util::future::try_join_all;
use graphban_contract::{
    ApiError, ItemId, Page, Paging,
    fleet::Agent,
    limits,
    work::{BacklogRow, GetBacklog, ItemRow, SearchItems, Status},
};

use super::{FILTERS, agents, has_items, search_arguments};
use crate::{form::Form, paging::paged, problem::Reply, shell::Shell, visit::Visit};

/// Cancelled work is only in the list.
const COLUMNS: [Status; 6] =
    [Status::Backlog, Status::Next, Status::InProgress, Status::Review, Status::Blocked, Status::Done];
const QUEUED: [Status; 2] = [Status::Backlog, Status::Next];
const CARDS: u32 = 20;
/// Past this, asking which items wait is slow, and they would hardly fit in one reply.
const LONG_QUEUE: i64 = 2_000;

#[derive(Template)]
#[template(path = "tracker/board.html")]
struct BoardPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    filters: Form,
    agents: Page<Agent>,
    columns: Vec<Column>,
    waiting: Vec<BacklogRow>,
    has_items: bool,
}

struct Column {
    status: Status,
    items: Page<ItemRow>,
}

impl BoardPage<'_> {
    fn waits_of(&self, id: &ItemId) -> Option<&BacklogRow> {
        self.waiting.iter().find(|row| match &row.item {
            ItemRow::Full(item) => item.id == *id,
            ItemRow::Compact(item) => item.id == *id,
        })
    }
}

pub async fn board(mut visit: Visit) -> Reply {
    visit.prefill(FILTERS);
    let filters = visit.query.only(FILTERS);
    let columns = try_join_all(COLUMNS.map(|status| column(&visit, &filters, status)));
    let (shell, columns, agents) = tokio::join!(Shell::load(&visit, "board"), columns, agents(&visit));
    let (shell, agents, columns) = (shell?, agents?, visit.or_show_refusal(columns)?.unwrap_or_default());
    let shows_some = columns.iter().any(|column| column.items.total > 0);
    let (has_items, waiting) = tokio::try_join!(has_items(&visit, shows_some), waiting(&visit, &filters, &columns))?;
    visit.render(&BoardPage { visit: &visit, shell, filters, agents, columns, waiting, has_items })
}

async fn column(visit: &Visit, filters: &Form, status: Status) -> Result<Column, ApiError> {
    let arguments = paged(search_arguments(&filters.with("status", status)), 0, CARDS);
    Ok(Column { status, items: visit.submit::<SearchItems>(arguments).await? })
}

/// The items that wait on others, when one reply holds them all. Marking only some would make the rest look ready.
async fn waiting(visit: &Visit, filters: &Form, columns: &[Column]) -> Result<Vec<BacklogRow>, ApiError> {
    let queued = columns.iter().filter(|column| QUEUED.contains(&column.status));
    let mut length: i64 = queued.map(|column| column.items.total).sum();
    // Filtered columns don't tell how long the whole queue is.
    if !filters.is_empty() && (1..=LONG_QUEUE).contains(&length) {
        let whole = |status| SearchItems { status: Some(status), paging: Paging::first(1), ..SearchItems::default() };
        let pages = try_join_all(QUEUED.map(|status| visit.run(whole(status)))).await?;
        length = pages.iter().map(|page| page.total).sum();
    }
    if !(1..=LONG_QUEUE).contains(&length) {
        return Ok(Vec::new());
    }
    let paging = Paging::first(limits::PAGE_ROWS);
    let waiting = visit.run(GetBacklog { ready: Some(false), paging, ..GetBacklog::default() }).await?;
    Ok(if waiting.has_more { Vec::new() } else { waiting.results })
}
